"""Deletes a run, and removes its effects from the project's problems."""

from django.db import transaction
from django.db.models import QuerySet

from app.accounts.models import Project
from app.lifecycle import lease
from app.runs import references, unused_blobs
from app.runs.models import Run
from app.triage import recording
from app.triage.models import Presence, Problem


@transaction.atomic
def delete_run(run: Run) -> None:
    # Lock the run before the project, in the same order as `lease.finish`. A worker that is finishing
    # the run then finds its lease gone.
    list(Run.objects.filter(pk=run.pk).select_for_update().values_list("pk"))
    project = recording.lock(run.project_id)
    affected = list(Problem.objects.filter(sightings__run=run).values_list("pk", flat=True))
    for presence in Presence.objects.filter(shown_by=run).select_related("problem"):
        others = presence.problem.sightings.exclude(run=run)
        if earlier := others.filter(model_name=run.name, branch=run.branch).first():
            Presence.objects.filter(pk=presence.pk).update(shown_by=earlier.run_id)
    unused_blobs.mark(references.of(Run.objects.filter(pk=run.pk)))
    Run.objects.filter(pk=run.pk).delete()
    _detach_upload_from_reductions(run)
    for problem in Problem.objects.filter(pk__in=affected).select_for_update():
        _recount(problem, project)


def copies_of(run: Run) -> QuerySet[Run]:
    """Returns the project's other runs that will still hold this run's upload after it is deleted."""
    same = Run.objects.filter(project=run.project_id, upload_blob=run.upload_blob)
    return same.exclude(pk=run.pk).exclude(kind=Run.Kind.REDUCTION).exclude(upload_blob="")


def _detach_upload_from_reductions(deleted: Run) -> None:
    """Removes the original upload from its reductions, once no other run has it.

    A reduction is made to be shared, so it must not keep a deleted private model alive.
    """
    if deleted.kind == Run.Kind.REDUCTION or copies_of(deleted).exists():
        return
    reductions = Run.objects.filter(project=deleted.project_id, upload_blob=deleted.upload_blob)
    for reduction in reductions.filter(status__in=Run.ACTIVE):
        lease.cancel(reduction)
    unused_blobs.mark(references.in_columns(reductions))
    reductions.update(upload_blob="", inputs_blob="", log_blob="")


def _recount(problem: Problem, project: Project) -> None:
    """Recomputes a problem from its remaining sightings.

    A problem with none left is deleted, unless someone has edited it: their decision must still
    hold if the problem returns.
    """
    sightings = problem.sightings.all()
    problem.count = sightings.count()
    problem.first_seen, problem.last_seen = sightings.last(), sightings.first()
    decisions = problem.events.exclude(actor="").exclude(subject="runs")
    if not problem.last_seen and not decisions.exists():
        problem.delete()
        return
    problem.last_seen_at = problem.last_seen.at if problem.last_seen else problem.last_seen_at
    problem.model_names = sorted(
        sightings.order_by().values_list("model_name", flat=True).distinct()
    )
    problem.is_gone = recording.is_gone(problem, project)
    problem.save()
