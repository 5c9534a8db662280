"""Serves the pages that compare two runs."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from app.accounts.access import project_or_404
from app.runs import diffs
from app.runs.models import Run
from app.runs.views import changes
from app.runs.views.downloads import exported
from app.runs.views.lookup import run_or_404
from app.runs.views.run_page import RunPage
from compiler_core.diff import runs
from compiler_core.diff.result import RunDiff
from compiler_core.export import diff as export

CHOICES, PASSES_SHOWN = 30, 300


@require_safe
def compare(request: HttpRequest, slug: str) -> HttpResponse:
    """Redirects to the diff of the two runs that were ticked in the list. The earlier is the base."""
    project = project_or_404(request, slug)
    selected = project.runs.filter(pk__in=filter(None, map(_uuid, request.GET.getlist("run")[:10])))
    chosen = list(selected.filter(status=Run.Status.DONE).values_list("pk", flat=True))
    if len(chosen) != 2:
        return render(request, "runs/diff/tick_two.html", {"project": project})
    return redirect(reverse("run-diff", args=[chosen[0]], query={"base": str(chosen[1])}))


@require_safe
def diff(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    page = RunPage.of(request, pk)
    if not request.GET.get("base"):
        if previous := page.run.previous():
            return redirect(page.url("run-diff", base=previous.pk))
        return render(
            request, "runs/diff.html", page.context("run-diff", choices=_choices(page.run))
        )
    if not (base_id := _uuid(request.GET["base"])):
        raise Http404
    base = run_or_404(request, base_id, status=Run.Status.DONE)
    base_page = RunPage(request, base)
    found = diffs.between(base_page.side(), page.side())
    if (format_name := request.GET.get("format", "")) in export.FORMATS:
        return exported(export.FORMATS[format_name](found), f"diff-{pk}", format_name)
    passes = [row for row in found.passes if row.differs or request.GET.get("passes") == "all"]
    context = page.context(
        "run-diff",
        base=base,
        choices=list(dict.fromkeys([base, *_choices(page.run)])),
        diff=found,
        groups=_groups(found, page.run, base),
        graph_in_words=runs.graph_in_words(found.graph),
        passes=passes[:PASSES_SHOWN],
        passes_left_out=len(passes[PASSES_SHOWN:]),
        differing=sum(row.differs for row in found.passes),
        **_graph(page, base_page, found),
    )
    return render(request, "runs/diff.html", context)


def _groups(found: RunDiff, run: Run, base: Run) -> list[tuple[str, list[Any], Run, str]]:
    """Returns each non-empty group as (title, findings, the run that has them, the other's name)."""
    findings = found.findings
    groups = (
        ("New", findings.new, run, "the other run"),
        ("Resolved", findings.resolved, base, "this run"),
        ("Not checked", findings.not_checked, base, "this run"),
        ("Unchanged", findings.unchanged, run, "the other run"),
    )
    return [group for group in groups if group[1]]


def _graph(page: RunPage, base: RunPage, found: RunDiff) -> dict[str, Any]:
    """Returns the context for the graph diff of the requested module, or else the first changed one."""
    pairs = runs.graph_pairs(base.report, page.report) if found.graph.compared else []
    changed = list(dict.fromkeys(node.module for node in found.graph.nodes))
    names = page.request.GET.get("module"), *changed
    pair = next((pair for name in names for pair in pairs if pair.module == name), None)
    if not (pair and (graphs := diffs.of_graphs(pair.old, pair.new))):
        return {}
    old = changes.node_links(base.in_module(pair.old_module), graphs.old)
    new = changes.node_links(page.in_module(pair.module), graphs.new)
    return {
        "changes": changes.context(page.request, graphs, old, new),
        "changed_modules": changed,
        "shown_module": pair.module,
    }


def _choices(run: Run) -> list[Run]:
    """Returns the runs that are offered as a base, with those of the same name first."""
    others = run.project.runs.filter(status=Run.Status.DONE).exclude(pk=run.pk).defer("report")
    return [*others.filter(name=run.name)[:CHOICES], *others.exclude(name=run.name)[:CHOICES]]


def _uuid(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None
