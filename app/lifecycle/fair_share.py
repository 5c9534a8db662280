"""Shares the workers fairly between projects, so that one project's backlog does not block another."""

from datetime import UTC, datetime
from uuid import UUID

from django.db.models import Count, Max, QuerySet

from app.runs.models import Run

_NEVER = datetime.min.replace(tzinfo=UTC)


def next_run(waiting: QuerySet[Run], queue: str) -> UUID | None:
    """Returns the oldest waiting run of the project that has the fewest running.

    A tie goes to the project that has gone longest without starting a run.
    """
    projects = list(waiting.order_by().values_list("project", flat=True).distinct())
    if len(projects) > 1:
        running = _by_project(Run.objects.filter(status=Run.Status.RUNNING, queue=queue))

        def priority(project: int) -> tuple[int, datetime]:
            project_runs = Run.objects.filter(project=project, queue=queue)
            last_start = project_runs.aggregate(last=Max("started_at"))["last"]
            return running.get(project, 0), last_start or _NEVER

        waiting = waiting.filter(project=min(projects, key=priority))
    return waiting.order_by("created_at").values_list("pk", flat=True).first()


def ahead_of(run: Run) -> int:
    """Estimates how many runs will end before this one starts."""
    active = Run.objects.filter(status__in=Run.ACTIVE, queue=run.queue)
    earlier = _by_project(active.filter(created_at__lt=run.created_at))
    in_own_project = earlier.pop(run.project_id, 0)
    return in_own_project + sum(min(count, in_own_project + 1) for count in earlier.values())


def _by_project(runs: QuerySet[Run]) -> dict[int, int]:
    return dict(runs.order_by().values_list("project").annotate(Count("pk")))
