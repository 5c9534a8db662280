"""Renames, disables and deletes the server's users."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from app.accounts import audit
from app.accounts.members import Refused
from app.accounts.models import AuditEntry, Invitation, SignInLink, Token, User
from app.triage import decisions
from app.triage.models import Event, ProjectRule


@transaction.atomic
def rename(user: User, name: str, actor: object) -> None:
    if name != user.username:
        audit.record(None, actor, f"renamed the user {user.username} to {name}")
        _rename_in_history(user.username, name)
        user.username = name
        user.save(update_fields=["username"])


@transaction.atomic
def set_active(user: User, is_active: bool, actor: object) -> None:
    """A disabled user is signed out and cannot sign in, but keeps their roles. Raises Refused."""
    if is_active == user.is_active:
        return
    if not is_active:
        _withdraw_access(user, actor)
    audit.record(None, actor, f"{'enabled' if is_active else 'disabled'} the user {user.username}")
    user.is_active = is_active
    user.save(update_fields=["is_active"])


@transaction.atomic
def delete(user: User, actor: object) -> None:
    """Deletes the account. Its runs, comments and plain tokens stay. Raises Refused."""
    _withdraw_access(user, actor)
    admin_tokens = Token.objects.filter(created_by=user, revoked_at=None).exclude(administers="")
    admin_tokens.update(revoked_at=timezone.now())
    audit.record(None, actor, f"deleted the user {user.username}")
    # Whoever takes the name next must not be able to edit these comments.
    _rename_in_history(user.username, f"{user.username} (deleted)")
    user.delete()


def _withdraw_access(user: User, actor: object) -> None:
    # The lock keeps two superusers from disabling each other at once.
    superusers = User.objects.filter(is_superuser=True, is_active=True).select_for_update()
    if user == getattr(actor, "created_by", actor) or list(superusers) == [user]:
        raise Refused("You cannot disable or delete yourself, or the server's only admin.")
    Invitation.objects.filter(created_by=user).delete()
    SignInLink.objects.filter(Q(user=user) | Q(issued_by=user)).delete()
    decisions.unassign(user.problems.all(), str(actor))


def _rename_in_history(old: str, new: str) -> None:
    for model in (Event, AuditEntry):
        model.objects.filter(actor=old).update(actor=new)
    ProjectRule.objects.filter(changed_by=old).update(changed_by=new[:150])
