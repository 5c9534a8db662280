from app.runs.models import Run
from app.triage.models import Problem
from compiler_core.export.result import printable


def add(
    problem: Problem,
    subject: str,
    what: str,
    actor: str = "",
    note: str = "",
    run: Run | None = None,
) -> None:
    """The caller holds the problem's lock, and saves it."""
    problem.version += 1
    problem.events.create(
        version=problem.version,
        subject=subject,
        what=what,
        actor=actor,
        note=printable(note),
        run=run,
    )
