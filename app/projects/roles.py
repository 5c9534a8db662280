"""Changes a member's role, and revokes what the old role allowed."""

from django.db import transaction
from django.db.models import Q

from app.accounts.members import ADMIN, Refused
from app.accounts.models import Membership, Project, SignInLink, User
from app.triage import decisions, recording


@transaction.atomic
def set_role(membership: Membership, role: str | None, actor: str) -> None:
    """Gives the member a role, or removes them if `role` is None.

    Raises Refused for the last admin. Someone who can no longer write is unassigned from the
    project's problems.
    """
    project, user = membership.project, membership.user
    # Lock the project, so that its last two admins cannot both step down at once.
    recording.lock(project.pk)
    admins = set(project.memberships.filter(role=ADMIN).values_list("user", flat=True))
    if role != ADMIN and admins == {user.pk}:
        raise Refused("A project needs an admin. Make someone else one first.")
    if role != ADMIN:
        project.invitations.filter(created_by=user).delete()
    if role != ADMIN and user.pk in admins:
        _revoke_reset_links(project, user)
    if role in (None, Membership.Role.VIEWER):
        decisions.unassign(project.problems.filter(assignee=user), actor)
    row = project.memberships.filter(user=user)
    if role:
        row.update(role=role)
    else:
        row.delete()
        # Otherwise an admin could keep a reset link for a user who has left their project.
        SignInLink.objects.filter(user=user).exclude(issued_by=None).delete()


def _revoke_reset_links(project: Project, admin: User) -> None:
    """Deletes the reset links that this admin made for members, since the admin could use them.

    A link with no recorded issuer may be this admin's too.
    """
    unattributed = Q(issued_by=None, user__is_superuser=False)
    links = SignInLink.objects.filter(Q(issued_by=admin) | unattributed)
    links.filter(user__in=project.memberships.values("user")).delete()
