"""Chooses a run's baseline: the earlier run of the default branch that the gate compares it with.

The baseline is fixed at submission, so that a retry cannot pass by being compared with its own
first attempt.
"""

from datetime import datetime

import msgspec
from django.db.models import Min, Q
from django.utils import timezone

from app.accounts.models import Project
from app.runs.models import FILE_COLUMNS, Run
from compiler_core.options import Options
from compiler_core.report import Mode


def first_submitted(project: Project, name: str, branch: str, commit: str) -> datetime:
    """Returns when this commit was first submitted for the model and branch, or else the time now.

    A retry of an old commit thus keeps that commit's place in the branch's history.
    """
    same = project.runs.filter(name=name, branch=branch, commit__iexact=commit)
    return (commit and same.aggregate(first=Min("ordered_at"))["first"]) or timezone.now()


def of_run(run: Run, options: Options) -> Run | None:
    """Returns the baseline that the run would have been given with these options."""
    is_on_default = run.branch == run.project.default_branch
    files = {column: getattr(run, column) for column in FILE_COLUMNS} if is_on_default else None
    return find(run.project, run.name, run.commit, options, run.created_at, own_files=files)


def in_mode(run: Run, mode: Mode) -> Run | None:
    """Returns the run's baseline, given the mode that it turned out to have.

    An automatic mode is known only once the graph is read. If no earlier run has that mode, the result
    is None.
    """
    if not run.baseline_id:
        return None
    chosen = Run.objects.filter(pk=run.baseline_id).only("project")
    return (
        chosen.filter(mode=mode).first()
        or of_run(run, msgspec.structs.replace(run.chosen_options, mode=mode))
        or chosen.filter(mode="").first()  # A log has no mode.
    )


def find(
    project: Project,
    name: str,
    commit: str,
    options: Options,
    submitted: datetime | None = None,
    *,
    own_files: dict[str, str] | None = None,
) -> Run | None:
    """Returns the latest earlier run of this model on the default branch with matching options.

    If the new run is itself on the default branch, `own_files` holds its `FILE_COLUMNS`. An earlier
    run of the same files is then skipped as an attempt at the same build, unless both name a
    commit.
    """
    branch = project.default_branch
    same_mode = Q(options__mode=options.mode) | Q(mode=options.mode or Mode.AUTO_CLUSTER)
    runs = project.runs.filter(
        same_mode,
        name=name,
        branch=branch,
        status=Run.Status.DONE,
        options__device=options.device,
        toolchain=options.toolchain,
        ordered_at__lt=first_submitted(project, name, branch, commit),
    )
    runs = runs.filter(finished_at__lte=submitted) if submitted else runs
    runs = runs.exclude(commit__iexact=commit) if commit else runs
    if own_files:
        runs = runs.exclude(**own_files, commit="") if commit else runs.exclude(**own_files)
    return runs.order_by("-ordered_at", "-created_at").only("project").first()
