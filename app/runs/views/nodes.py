"""Provides a node's details, findings and history, and a finding's location in the model."""

import contextlib
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from app.runs import stored_graphs
from app.runs.views import changes, versions
from app.runs.views.run_page import RunPage
from app.runs.views.versions import GraphVersion
from compiler_core.graph.index import Graph
from compiler_core.graph.nodes import locate
from compiler_core.report import Finding
from compiler_core.view import history as histories
from compiler_core.view import wording
from compiler_core.view.timeline import Chain

LISTED, PLACES, CHAINS, VERSIONS_SEARCHED = 50, 4, 4, 12

Marked = dict[int, list[Finding]]


def is_in(version: GraphVersion, name: str) -> bool:
    with contextlib.suppress(stored_graphs.Unreadable):
        return locate(stored_graphs.graph(version.digest), name) is not None
    return False


def first_version_with(page: RunPage, name: str) -> GraphVersion | None:
    """Returns the first version of the graph that has this node.

    A finding may name a node that a pass created.
    """
    return next((v for v in versions.listed(page)[:VERSIONS_SEARCHED] if is_in(v, name)), None)


def of_findings(page: RunPage, graph: Graph, version: GraphVersion) -> Marked:
    """Maps each node of the graph to the findings that name it. First nodes come first."""
    find = _finder(graph, version)
    marked: Marked = {}
    for finding in page.findings:
        first = finding.first_node
        numbers = find(first.name, first.function) if first else []
        # The same name may be in several functions, and only the first node says in which.
        others = (name for name in finding.nodes if not first or name != first.name)
        for number in dict.fromkeys(numbers + [n for name in others for n in find(name, "")]):
            marked.setdefault(number, []).append(finding)
    return marked


def first_nodes(page: RunPage, graph: Graph, version: GraphVersion) -> set[int]:
    firsts = [finding.first_node for finding in page.findings if finding.first_node]
    find = _finder(graph, version)
    return {number for first in firsts for number in find(first.name, first.function)}


def _finder(graph: Graph, version: GraphVersion) -> Callable[[str, str], list[int]]:
    """Returns a look-up of the nodes that stand for one of the upload, by its name and function."""
    if not (graph.is_hlo and version.key):
        return lambda name, function: list(
            filter(None, [(function and graph.find(name, function)) or locate(graph, name)])
        )
    # After the StableHLO round trip, an instruction may have the name of a different one in the
    # upload.
    origins: dict[str, list[int]] = {}
    for number in graph.members:
        origins.setdefault(graph.nodes[number].uploaded_as, []).append(number)
    return lambda name, _: origins.get(name, [])


def details(
    page: RunPage, graph: Graph, number: int, marked: Marked, link: Callable[[int], str]
) -> dict[str, Any]:
    node, users = graph.nodes[number], list(dict.fromkeys(graph.users[number]))
    inputs = [edge for edge in graph.edges[number] if not edge.is_call]
    calls = [edge.source for edge in graph.edges[number] if edge.is_call]
    outside = (n.reason for n in page.report.unclustered if n.node == node.name)
    inside = (c.name for c in page.report.clusters if not page.module and node.name in c.nodes)
    return {
        "node": node,
        "function": graph.function_name(number),
        "layer": graph.layer(number),
        "source": node.source or _source_in_the_upload(page, node.origin),
        "types": wording.types(node),
        "attributes": list(wording.attributes(node).items()),
        "inputs": [
            (wording.reference(graph, e), graph.nodes[e.source].op, link(e.source))
            for e in inputs[:LISTED]
        ],
        "consumers": [
            (graph.nodes[n].name or "the graph", graph.nodes[n].op, link(n)) for n in users[:LISTED]
        ],
        "calls": [(graph.nodes[n].name, link(n)) for n in calls[:LISTED]],
        "more_inputs": max(0, len(inputs) - LISTED),
        "more_consumers": max(0, len(users) - LISTED),
        "findings": marked.get(number, []),
        "outside": "" if graph.is_hlo else next(outside, ""),
        "inside": "" if graph.is_hlo else next(inside, ""),
    }


def _source_in_the_upload(page: RunPage, origin: str) -> str:
    if not (origin and page.module and page.module.snapshot):
        return ""
    upload = stored_graphs.graph(page.module.snapshot)
    return upload.nodes[number].source if (number := upload.find(origin)) else ""


@require_safe
def history(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Shows what each pass did to a node.

    This reads every snapshot of a chain, so the graph page loads it in a separate request.
    """
    page, name = RunPage.of(request, pk), request.GET.get("node", "")
    version = versions.named(page, request.GET.get("graph", ""))
    chains, track = _chains_and_tracker(page, version, name, request.GET.get("function", ""))
    context: dict[str, Any] = {"here": page, "run": page.run}
    try:
        found = [histories.of(name, track, chain, stored_graphs.text) for chain in chains[:CHAINS]]
        context["history"] = max(found, key=lambda history: history.was_needed, default=None)
    except stored_graphs.Unreadable as error:
        context["problem"] = str(error)
    return render(request, "runs/graph/history.html", context)


def _chains_and_tracker(
    page: RunPage, version: GraphVersion | None, name: str, function: str
) -> tuple[list[Chain], histories.Tracker]:
    """Returns the pass chains to search for a node, and the way to recognise it in each snapshot."""
    if version and version.key:
        chain = version.chain
        if page.module or not function or (chain and chain.first.engine == "xla"):
            return [chain] if chain else [], histories.by_name(name)
    if page.module:
        return versions.main_chains(page), histories.by_origin(name)
    function_chains = [chain for chain in page.busy_chains if chain.first.item == function]
    if function and not function_chains:
        return versions.main_chains(page), histories.by_inlined_name(name)
    return function_chains or versions.main_chains(page), histories.by_name(name)


@require_safe
def places(request: HttpRequest, pk: UUID, number: int) -> HttpResponse:
    """Shows a finding's layers and source lines.

    This reads the graph, so the report page loads it in a separate request.
    """
    page = RunPage.of(request, pk)
    if not 0 < number <= len(page.report.findings):
        raise Http404
    finding = page.report.findings[number - 1]
    page = page.in_module(finding.module)
    found: dict[tuple[str, str], str] = {}
    with contextlib.suppress(stored_graphs.Unreadable):
        if upload := versions.uploaded(page):
            graph = stored_graphs.graph(upload.digest)
            link = changes.node_links(page, graph, near=None)
            for node in filter(None, (locate(graph, name) for name in finding.nodes)):
                found.setdefault((graph.layer(node), graph.nodes[node].source), link(node))
    listed = [(*place, link) for place, link in found.items() if any(place)]
    return render(request, "runs/partials/places.html", {"places": listed[:PLACES]})
