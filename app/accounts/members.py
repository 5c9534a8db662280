"""Changes to who is in a project."""

from django.db import transaction
from django.db.models import Q

from app.accounts import links
from app.accounts.models import Membership, Project, SignInLink, User
from app.triage import decisions

ADMIN = Membership.Role.ADMIN


class Refused(Exception):
    """Its text is for the admin."""


@transaction.atomic
def set_role(membership: Membership, role: str | None, actor: str) -> None:
    """No role removes the member."""
    project, user = membership.project, membership.user
    # So that two admins cannot step down at once.
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    admins = set(project.memberships.filter(role=ADMIN).values_list("user", flat=True))
    if role != ADMIN and admins == {user.pk}:
        raise Refused("A project needs an admin. Make someone else one first.")
    if role != ADMIN:
        project.invitations.filter(created_by=user).delete()
    if role != ADMIN and user.pk in admins:
        _void_reset_links(project, user)
    if role in (None, Membership.Role.VIEWER):
        for pk in project.problems.filter(assignee=user).values_list("pk", flat=True):
            decisions.apply(pk, {"assignee": ""}, actor, None)
    own = project.memberships.filter(user=user)
    if role:
        own.update(role=role)
    else:
        own.delete()
        # An admin here could otherwise keep a link to an account that they no longer answer for.
        SignInLink.objects.filter(user=user).exclude(issued_by=None).delete()


def _void_reset_links(project: Project, admin: User) -> None:
    """Whoever made a reset link can use it. One with no known maker may be this admin's too."""
    unattributed = Q(issued_by=None, user__is_superuser=False)
    own = SignInLink.objects.filter(Q(issued_by=admin) | unattributed)
    own.filter(user__in=project.memberships.values("user")).delete()


@transaction.atomic
def join(project: Project, user: User, role: str) -> None:
    membership, _ = project.memberships.get_or_create(user=user, defaults={"role": role})
    if Membership.Role.values.index(role) > Membership.Role.values.index(membership.role):
        membership.role = role
        membership.save()
    # Whoever holds a reset link was trusted with the user's old projects, not with this one.
    SignInLink.objects.filter(user=user).delete()


def may_reset(admin: User, user: User) -> bool:
    """The link signs its holder in as the user, so it must open nothing that the admin cannot."""
    others = user.memberships.exclude(
        project__in=admin.memberships.filter(role=ADMIN).values("project")
    )
    return admin != user and (admin.is_superuser or not (user.is_superuser or others.exists()))


@transaction.atomic
def reset_password(admin: User, user: User) -> str:
    """Ends the user's sessions, and returns the path of a link that signs them in."""
    if not may_reset(admin, user):
        raise Refused(f"{user.username} has access beyond your projects. Ask the server's admin.")
    user.set_unusable_password()
    user.save(update_fields=["password"])
    return links.issue(user, "reset-link", issued_by=admin)
