"""Who may work on a run.

The database is the truth and the broker only a doorbell, which may ring twice or not at all.
This module promises that:

- a run is held by at most one attempt at a time, and only that attempt can end it;
- a report, its status and what it tells the triage queue appear together or not at all;
- a run that has ended never changes;
- a run whose worker vanished is offered again, and fails after its third attempt.

Each change is one conditional UPDATE, so this holds on SQLite and PostgreSQL alike.
"""

import logging
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from app.celery import app
from app.runs import reports
from app.runs.models import Run
from app.triage import recording
from compiler_core.report import Report

TASK = "graphtriage.check_run"
MAX_ATTEMPTS = 3
Status = Run.Status

logger = logging.getLogger(__name__)


def publish(run_id: UUID) -> bool:
    """Ring for a worker. If the broker is down the run waits, and the sweeper rings again."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            app.send_task(TASK, [str(run_id)], connection=connection)
    except Exception as error:
        logger.warning("Run %s stays queued, since the broker did not take it: %s", run_id, error)
        return False
    Run.objects.filter(pk=run_id, status=Status.QUEUED).update(published_at=timezone.now())
    return True


@transaction.atomic
def claim(run_id: UUID | str) -> Run | None:
    claimed = Run.objects.filter(pk=run_id, status=Status.QUEUED).update(
        status=Status.RUNNING,
        attempt=F("attempt") + 1,
        lease_expires_at=_new_expiry(),
        started_at=timezone.now(),
    )
    return Run.objects.get(pk=run_id) if claimed else None


def renew(run: Run, **progress: str) -> bool:
    """False once the run was cancelled or given to another attempt."""
    return bool(_held(run).update(lease_expires_at=_new_expiry(), **progress))


def release(run: Run) -> None:
    """Give the attempt up. The sweeper decides what follows."""
    _held(run).update(lease_expires_at=timezone.now())


def finish(run: Run, report: Report) -> bool:
    columns = reports.columns(report)
    with transaction.atomic():
        if not _end(_held(run), Status.DONE, **columns):
            return False
        reports.save_rows(run, report)
        recording.record(Run.objects.get(pk=run.pk))
    return True


def fail(run: Run, error: str) -> bool:
    return _end(_held(run), Status.FAILED, error=reports.storable(error))


def cancel(run: Run) -> bool:
    active = Run.objects.filter(pk=run.pk, status__in=[Status.QUEUED, Status.RUNNING])
    return _end(active, Status.CANCELLED)


def sweep() -> None:
    now = timezone.now()
    expired = Run.objects.filter(status=Status.RUNNING, lease_expires_at__lte=now)
    error = (
        f"The worker stopped during each of {MAX_ATTEMPTS} attempts. The server's log may say why."
    )
    _end(expired.filter(attempt__gte=MAX_ATTEMPTS), Status.FAILED, error=error)
    expired.filter(attempt__lt=MAX_ATTEMPTS).update(
        status=Status.QUEUED, published_at=None, lease_expires_at=None, stage="", activity=""
    )
    long_ago = now - timedelta(seconds=settings.LEASE_SECONDS)
    unheard = Q(published_at=None) | Q(published_at__lte=long_ago)
    waiting = Run.objects.filter(unheard, status=Status.QUEUED).order_by("created_at")
    for run_id in list(waiting.values_list("pk", flat=True)):
        if not publish(run_id):
            return


def _held(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(pk=run.pk, status=Status.RUNNING, attempt=run.attempt)


def _end(runs: QuerySet[Run], status: Status, **columns: Any) -> bool:
    ended = {"finished_at": timezone.now(), "lease_expires_at": None, "activity": ""}
    return bool(runs.update(status=status, **ended, **columns))


def _new_expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)
