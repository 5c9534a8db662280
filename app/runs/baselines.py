"""The run that a new run is held against. It is fixed at submission, so that no retry excuses itself."""

from datetime import datetime

from django.db.models import Min, Q
from django.utils import timezone

from app.accounts.models import Project
from app.runs.models import Run
from compiler_core.options import Options
from compiler_core.report import Mode

FILE_COLUMNS = ("upload_blob", "inputs_blob", "log_blob")


def first_submitted(project: Project, name: str, branch: str, commit: str) -> datetime:
    """A retry of an old commit keeps that commit's place in the history of its branch."""
    same = project.runs.filter(name=name, branch=branch, commit__iexact=commit)
    return (commit and same.aggregate(first=Min("ordered_at"))["first"]) or timezone.now()


def of_run(run: Run, options: Options) -> Run | None:
    """The baseline that a run would have been given with these options."""
    is_on_default = run.branch == run.project.default_branch
    files = {column: getattr(run, column) for column in FILE_COLUMNS} if is_on_default else None
    return find(run.project, run.name, run.commit, options, run.created_at, own_files=files)


def find(
    project: Project,
    name: str,
    commit: str,
    options: Options,
    submitted: datetime | None = None,
    *,
    own_files: dict[str, str] | None = None,
) -> Run | None:
    """`own_files` has the `FILE_COLUMNS` of a run that is itself of the default branch.

    An earlier run of the same files is then an attempt at the same build, unless both name a commit.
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
