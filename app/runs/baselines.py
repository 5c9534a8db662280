"""The run that a new run is held against. It is fixed at submission, so that no retry excuses itself."""

from django.db.models import Q

from app.accounts.models import Project
from app.runs.models import Run
from compiler_core.options import Options
from compiler_core.report import Mode


def find(project: Project, name: str, commit: str, options: Options) -> Run | None:
    runs = project.runs.filter(name=name, branch=project.default_branch, status=Run.Status.DONE)
    same_mode = Q(options__mode=options.mode) | Q(mode=options.mode or Mode.AUTO_CLUSTER)
    runs = runs.filter(same_mode, options__device=options.device)
    return (runs.exclude(commit__iexact=commit) if commit else runs).only("project").first()
