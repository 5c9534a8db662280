"""Serves the list of a project's models, and each model's measures over its builds."""

from typing import Any, NamedTuple

import msgspec
from django.db.models import Count, Max, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from app import paging
from app.accounts.access import project_or_404
from app.accounts.models import Project
from app.runs.models import FormerName, Run
from compiler_core import phrases
from compiler_core.diff import growth
from compiler_core.options import COMPILE_TIME
from compiler_core.report import Report
from compiler_core.view import build_plot

MODELS_PER_PAGE, BUILDS, BRANCHES = 100, 40, 30


class Build(NamedTuple):
    run: Run
    url: str  # Of its diff with the build before it, or of its report if it is the first.
    measures: dict[str, float | None]

    @property
    def label(self) -> str:
        return self.run.commit[:7] or f"{self.run.created_at:%d %b %H:%M}"


@require_safe
def index(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_or_404(request, slug)
    if "name" in request.GET:
        return _detail(request, project, request.GET["name"].replace("\0", ""))
    named = project.runs.values("name").annotate(runs=Count("pk"), last=Max("created_at"))
    page = paging.page_of(named.order_by("-last"), request.GET.get("page"), MODELS_PER_PAGE)
    return render(request, "runs/models.html", {"project": project, "page": page})


def _detail(request: HttpRequest, project: Project, name: str) -> HttpResponse:
    runs = project.runs.filter(name=name)
    if not runs.exists():
        if (current := FormerName.resolve(project, name)) == name:
            raise Http404
        return redirect(project.model_url(current))
    # A rerun is an experiment, and not a build.
    runs = runs.filter(status=Run.Status.DONE, kind=Run.Kind.CHECK, parent=None)
    recent = runs.values("branch").annotate(last=Max("created_at")).order_by("-last")[:BRANCHES]
    branches = [row["branch"] for row in recent]
    has_default = runs.filter(branch=project.default_branch).exists()
    usual = project.default_branch if has_default else next(iter(branches), "")
    branch = request.GET.get("branch", usual).replace("\0", "")
    builds = _builds(runs.filter(branch=branch))
    plots = {
        key: build_plot.of(quantity.noun, quantity.unit, [(b, b.measures.get(key)) for b in builds])
        for key, quantity in growth.QUANTITIES.items()
    }
    shown = {key: growth.QUANTITIES[key] for key, plot in plots.items() if plot}

    def cells(build: Build) -> list[tuple[str, str]]:
        return [
            (q.noun, phrases.measure(build.measures.get(key), q.unit)) for key, q in shown.items()
        ]

    context: dict[str, Any] = {
        "project": project,
        "name": name,
        "former_names": project.former_names.filter(current=name),
        "branch": branch,
        "branches": list(dict.fromkeys([usual, branch, *branches])),
        "plots": list(filter(None, plots.values())),
        "rows": [(build, cells(build)) for build in reversed(builds)],
    }
    return render(request, "runs/model.html", context)


def _builds(runs: QuerySet[Run]) -> list[Build]:
    """Returns the latest builds, the earliest first."""
    latest = list(runs.defer("report").order_by("-ordered_at", "-created_at")[: BUILDS + 1])
    builds = []
    for run, earlier in zip(latest[:BUILDS], [*latest[1:], None], strict=False):
        diff = earlier and reverse("run-diff", args=[run.pk], query={"base": str(earlier.pk)})
        measures = run.measures
        if measures is None:
            measures = growth.measures(msgspec.convert(run.report, Report))
        # Few runs time their compile on its own, so the plot has the recorded time, which all have.
        measures = {**measures, COMPILE_TIME: run.compile_seconds}
        builds.append(Build(run, diff or run.get_absolute_url(), measures))
    return builds[::-1]
