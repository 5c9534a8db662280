"""Applies people's decisions to a problem, with optimistic locking.

An edit names the version that its author saw, and changes only the fields that it contains. The
whole edit is refused if someone else has since changed one of those fields. So nobody overwrites
what they have not seen, and concurrent edits to different fields both succeed.
"""

from typing import Any, TypedDict

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from app.accounts.access import writers
from app.triage import history
from app.triage.models import Presence, Problem
from compiler_core import phrases

Status = Problem.Status


class Edit(TypedDict, total=False):
    """The fields of a problem to change."""

    status: str
    model: str  # Accepts the problem for this model.
    for_all_models: bool  # With the status accepted, for each model that has had it so far.
    assignee: str  # A username, or empty for nobody.
    severity: str  # Empty restores the rule's severity.
    note: str  # A comment, or the reason for a new severity.


class Invalid(Exception):
    """One field of an edit is not valid."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class Conflict(Exception):
    """The problem changed after the edit's author saw it. The message says who changed what."""


@transaction.atomic
def apply(problem_id: int, edit: Edit, actor: str, seen_version: int | None) -> Problem:
    """Applies the edit and records it in the history.

    A `seen_version` of None skips the check for conflicts.
    """
    problem = Problem.objects.select_for_update().get(pk=problem_id)
    current: dict[str, Any] = {
        "status": problem.status,
        "assignee": problem.assignee.username if problem.assignee else "",
        "severity": problem.override,
    }
    changing = [
        field for field, value in edit.items() if field in current and value != current[field]
    ]
    model, status = edit.get("model", ""), edit.get("status", "")
    # A problem that is accepted for only some models is still "to review". Choosing that status again
    # withdraws those acceptances.
    if model or (problem.accepted_for and status and status != Status.ACCEPTED):
        changing.append("status")
    if seen_version is not None:
        # A change of status also depends on the severity that its author saw.
        subjects = [*changing, *["severity"] * ("status" in changing)]
        if missed := problem.events.filter(version__gt=seen_version, subject__in=subjects).last():
            raise Conflict(f"Meanwhile, {missed.actor or 'a run'} {missed.what}.")
    note, version = edit.get("note", "").strip(), problem.version
    if "severity" in changing:
        _override(problem, edit["severity"], actor, note)
        note = ""
    if "assignee" in changing:
        _assign(problem, edit["assignee"], actor)
    if model and not (problem.is_accepted_by_model and status in ("", Status.ACCEPTED)):
        raise Invalid("model", "Name a model only to accept a problem that is accepted by model.")
    if model or (status == Status.ACCEPTED and problem.is_accepted_by_model):
        waiting = [name for name in problem.model_names if name not in problem.accepted_for]
        for name in (waiting or problem.model_names[:1]) if edit.get("for_all_models") else [model]:
            _accept_for_one(problem, name, actor)
    elif "status" in changing:
        _set_status(problem, Status(status), actor)
    if note:
        history.add(problem, "comment", "commented", actor, note)
    if problem.version != version:
        problem.save()
    return problem


def unassign(problems: QuerySet[Problem], actor: str) -> None:
    """Removes each problem's assignee, and records that in its history."""
    for pk in problems.values_list("pk", flat=True):
        apply(pk, {"assignee": ""}, actor, seen_version=None)


def _override(problem: Problem, severity: str, actor: str, reason: str) -> None:
    if severity and not reason:
        raise Invalid("note", "Give a reason for another severity.")
    before = problem.severity
    problem.override = severity
    problem.override_reason = history.as_note(reason) if severity else ""
    problem.rank = problem.severity.rank
    history.add(
        problem,
        "severity",
        f"changed its severity from {before} to {problem.severity}",
        actor,
        reason,
    )
    if (
        problem.status == Status.ACCEPTED
        and problem.is_accepted_by_model
        and not problem.accepted_for
    ):
        _set_status(problem, Status.TO_REVIEW, actor)


def _assign(problem: Problem, username: str, actor: str) -> None:
    problem.assignee = (
        writers(problem.project).filter(username=username).first() if username else None
    )
    if username and not problem.assignee:
        raise Invalid("assignee", f"'{username}' is not a member or admin of this project.")
    history.add(problem, "assignee", f"assigned it to {username or 'nobody'}", actor)


def _set_status(problem: Problem, status: Problem.Status, actor: str) -> None:
    withdrawn = f", ending its acceptance for {phrases.listing(problem.accepted_for)}"
    what = f"marked it {status.label}" + withdrawn * bool(problem.accepted_for)
    problem.status, problem.decided_at, problem.accepted_for = status, timezone.now(), []
    problem.is_regression &= status in (Status.TO_REVIEW, Status.CONFIRMED)
    history.add(problem, "status", what, actor)


def _accept_for_one(problem: Problem, model: str, actor: str) -> None:
    """Accepts the problem for one model.

    Its status becomes accepted once every model that still has the problem is covered.
    """
    waiting = [name for name in problem.model_names if name not in problem.accepted_for]
    model = model or (problem.model_names[0] if len(problem.model_names) == 1 else "")
    if model not in problem.model_names:
        known = phrases.listing(problem.model_names) or "none"
        raise Invalid(
            "model", f"This problem is accepted for one model at a time. Its models: {known}."
        )
    if model not in waiting and problem.status == Status.ACCEPTED:
        return
    problem.accepted_for = sorted({*problem.accepted_for, model})
    shown = problem.presences.exclude(state=Presence.State.GONE).values_list(
        "model_name", flat=True
    )
    if set(waiting) & set(shown) <= {model}:
        problem.status, problem.is_regression = Status.ACCEPTED, False
        problem.decided_at = timezone.now()
    history.add(problem, "status", f"accepted it for {model}", actor)
