"""Renders a project's settings, which its views for members and tokens answer with too."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from app.accounts import audit, invitations, members, repeats
from app.accounts.access import user_of
from app.accounts.forms import ProjectForm, TokenForm
from app.accounts.models import Membership, Project, Token


def with_a_secret(
    request: HttpRequest, project: Project, secret: str, about: str, **more: Any
) -> HttpResponse:
    response = show(request, project, secret=secret, about_secret=about, **more)
    response[repeats.REDIRECT_HEADER] = address(project)
    return response


def address(project: Project) -> str:
    return reverse("project-settings", args=[project.slug])


def show(request: HttpRequest, project: Project, status: int = 200, **more: Any) -> HttpResponse:
    memberships = project.memberships.select_related("user").order_by("user__username")
    all_tokens = list(project.tokens.select_related("created_by"))
    admins = {each.user_id for each in memberships if each.role == Membership.Role.ADMIN}
    context = {
        "project": project,
        "tokens": [(token, _is_orphaned(token, admins)) for token in all_tokens],
        "form": ProjectForm(instance=project, label_suffix=""),
        "token_form": TokenForm(None, user_of(request).is_superuser),
        "roles": Membership.Role.values,
        "members": [(each, members.may_reset(user_of(request), each.user)) for each in memberships],
        "invitations": invitations.pending().filter(project=project).select_related("created_by"),
        "history": audit.latest(project),
        "own_address": address(project),
        **more,
    }
    return render(request, "projects/settings.html", context, status=status)


def _is_orphaned(token: Token, admins: set[int]) -> bool:
    """True if the token still works although its creator, who saw the secret, is no longer an admin."""
    maker = token.created_by
    return bool(maker and not (token.revoked_at or maker.is_superuser or maker.pk in admins))
