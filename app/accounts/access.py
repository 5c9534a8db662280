"""Decides who may see and change each project.

A user outside a project gets a 404, as if the project did not exist.
"""

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from app.accounts.models import Membership, Project, User


def user_of(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user


def visible_projects(request: HttpRequest) -> QuerySet[Project]:
    user = user_of(request)
    return (
        Project.objects.all()
        if user.is_superuser
        else Project.objects.filter(memberships__user=user)
    )


def project_or_404(request: HttpRequest, slug: str) -> Project:
    return get_object_or_404(visible_projects(request), slug=slug)


def can_write(request: HttpRequest, project: Project) -> bool:
    user = user_of(request)
    return user.is_superuser or writers(project).filter(pk=user.pk).exists()


def require_write(request: HttpRequest, project: Project) -> None:
    if not can_write(request, project):
        raise PermissionDenied(
            "Your role in this project lets you read, but not change anything. "
            "Ask an admin for the member role."
        )


def is_admin(request: HttpRequest, project: Project) -> bool:
    user = user_of(request)
    admins = project.memberships.filter(role=Membership.Role.ADMIN)
    return user.is_superuser or admins.filter(user=user).exists()


def administered_or_404(request: HttpRequest, slug: str) -> Project:
    """Returns the project if the user is its admin. Other members get a 403, and outsiders a 404."""
    project = project_or_404(request, slug)
    if not is_admin(request, project):
        raise PermissionDenied("Only this project's admins can open its settings. Ask one of them.")
    return project


def writers(project: Project) -> QuerySet[User]:
    """Returns the active users who may change the project: members, admins and superusers."""
    memberships = project.memberships.exclude(role=Membership.Role.VIEWER)
    return User.objects.filter(
        Q(pk__in=memberships.values("user")) | Q(is_superuser=True), is_active=True
    )
