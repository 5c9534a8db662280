"""The run that a new run is held against. It is fixed at submission, so that no retry excuses itself."""

from datetime import datetime

from django.db.models import Max, Min, Q
from django.utils import timezone

from app.accounts.models import Project
from app.runs.models import Run
from compiler_core.options import Options
from compiler_core.report import Mode

FILE_COLUMNS = ("upload_blob", "inputs_blob", "log_blob")
Files = dict[str, str]  # A run's blobs, by those columns.


def first_submitted(project: Project, name: str, branch: str, commit: str) -> datetime:
    """A retry of an old commit keeps that commit's place in the history of its branch."""
    same = project.runs.filter(name=name, branch=branch, commit__iexact=commit)
    return (commit and same.aggregate(first=Min("ordered_at"))["first"]) or timezone.now()


def first_attempt(
    project: Project, name: str, commit: str, files: Files, now: datetime
) -> datetime:
    """When a build of the default branch was first tried.

    Where no commit tells two builds apart, the same files as in the runs just before are a retry.
    """
    builds = project.runs.filter(name=name, branch=project.default_branch, ordered_at__lt=now)
    is_a_retry = Q(**files) & (Q(commit="") | Q(commit__iexact=commit) if commit else Q())
    if other := builds.exclude(is_a_retry).aggregate(last=Max("ordered_at"))["last"]:
        builds = builds.filter(ordered_at__gt=other)
    return builds.aggregate(first=Min("ordered_at"))["first"] or now


def of_run(run: Run, options: Options) -> Run | None:
    """The baseline that a run would have been given with these options."""
    before = None
    if run.branch == run.project.default_branch:
        files = {column: getattr(run, column) for column in FILE_COLUMNS}
        before = first_attempt(run.project, run.name, run.commit, files, run.ordered_at)
    return find(run.project, run.name, run.commit, options, run.created_at, before=before)


def find(
    project: Project,
    name: str,
    commit: str,
    options: Options,
    submitted: datetime | None = None,
    *,
    before: datetime | None = None,
) -> Run | None:
    """For a run of the default branch, `before` is its `first_attempt`."""
    branch = project.default_branch
    same_mode = Q(options__mode=options.mode) | Q(mode=options.mode or Mode.AUTO_CLUSTER)
    runs = project.runs.filter(
        same_mode,
        name=name,
        branch=branch,
        status=Run.Status.DONE,
        options__device=options.device,
        toolchain=options.toolchain,
        ordered_at__lt=before or first_submitted(project, name, branch, commit),
    )
    runs = runs.filter(finished_at__lte=submitted) if submitted else runs
    runs = runs.exclude(commit__iexact=commit) if commit else runs
    return runs.order_by("-ordered_at", "-created_at").only("project").first()
