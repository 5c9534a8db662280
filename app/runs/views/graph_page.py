"""Serves the graph viewer. All of its state is in the URL."""

import re
from collections import Counter
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from app.runs import stored_graphs
from app.runs.views import nodes, versions
from app.runs.views.run_page import RunPage
from app.runs.views.versions import GraphVersion
from compiler_core.graph.index import MAIN
from compiler_core.graph.nodes import locate
from compiler_core.report import Finding
from compiler_core.view import clusters, layout, neighbourhood
from compiler_core.view.outline import Outline
from compiler_core.view.scene import Box, Scene
from compiler_core.view.tree import Group

HITS_LISTED, MARKED_LISTED, FUNCTIONS_LISTED, COLOURS = 60, 4, 20, 8
RADII = ("1", "2", "3")
MAX_REMEMBERED_GROUPS = 100  # Keeps the URL short enough for any server.


@require_safe
def graph(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _render(RunPage.of(request, pk), request.GET.copy())


@require_safe
def node(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Shows a node of the upload, in whichever module contains it."""
    page, name = RunPage.of(request, pk), request.GET.get("name", "")
    for module in [module.name for module in page.whole_report.modules] or [""]:
        module_page = page.in_module(module)
        upload = versions.uploaded(module_page)
        if upload and nodes.is_in(upload, name):
            query = QueryDict(mutable=True)
            query.update({"module": module, "node": name, "near": "2"})
            return _render(module_page, query)
    raise Http404


def _render(page: RunPage, query: QueryDict) -> HttpResponse:
    version = versions.named(page, query.get("graph", ""))
    # The toolbar sends the version that it was on. With the same one, it was used for a new search.
    if version and query.get("from") == version.key and query.get("q"):
        query["node"] = ""
    name = query.get("node", "")
    if name and version and "from" not in query and not nodes.is_in(version, name):
        version = nodes.first_version_with(page, name) or version
    listed = versions.listed(page)
    context: dict[str, Any] = {
        "versions": listed,
        "is_unlisted": version and all(other.key != version.key for other in listed),
        "stage": page.stage("compile"),
    }
    try:
        context |= _View(page, version, query).context() if version else {}
    except stored_graphs.Unreadable as error:
        context["problem"] = str(error)
    return render(page.request, "runs/graph.html", page.context("run-graph", **context))


class _View:
    """One rendering of a graph: an outline of its scopes, or the neighbourhood of one node."""

    def __init__(self, page: RunPage, version: GraphVersion, query: QueryDict) -> None:
        self.page, self.version, self.query = page, version, query
        self.tree = stored_graphs.tree(version.digest)
        self.graph = self.tree.graph
        self.state = {**query.dict(), "graph": version.key or None, "focus": None, "from": None}
        name, function = query.get("node", ""), query.get("function")
        self.chosen = (
            (self.graph.find(name, function) or locate(self.graph, name)) if name else None
        )
        is_coloured = query.get("colour") or query.get("cluster")
        self.membership = versions.membership(page, version, self.graph) if is_coloured else {}

    def link(self, route: str = "run-graph", /, **changes: object) -> str:
        """Returns the URL of the current view with some parameters changed."""
        return self.page.url(route, **(self.state | changes))

    def node_link(self, number: int, route: str = "run-graph") -> str:
        function = self.graph.function_name(number)
        if self.graph.is_function(number):
            return self._enter(self.tree.tops[number])
        return self.link(route, node=self.graph.nodes[number].name, function=function or None)

    def context(self) -> dict[str, Any]:
        graph, hits = self.graph, self._hits()
        is_near = self.chosen and self.query.get("near") in RADII
        scene, boxes, breadcrumbs = self._neighbourhood() if is_near else self._outline()
        marked = nodes.of_findings(self.page, graph, self.version)
        self._mark(boxes, marked, hits)
        sizes = {function: len(graph.names[function]) for function in graph.functions.values()}
        return {
            "view": self,
            "version": self.version,
            "legend": self._colour(boxes),
            "scene": layout.place(scene),
            "breadcrumbs": breadcrumbs,
            "details": self.chosen
            and nodes.details(self.page, graph, self.chosen, marked, self.node_link),
            "history_url": self.chosen and self.node_link(self.chosen, "run-node-history"),
            "cluster": self.membership.get(self.chosen or MAIN),
            "hit_count": len(hits),
            "hits": [(graph.nodes[n], self.node_link(n)) for n in hits[:HITS_LISTED]],
            "marked": self._nodes_by_finding(marked),
            "functions": [
                (graph.nodes[function].name, sizes[function], self.node_link(function))
                for function in sorted(sizes, key=lambda f: -sizes[f])[:FUNCTIONS_LISTED]
            ],
            "radii": [(radius, self.link(near=radius)) for radius in RADII],
            "near": self.query.get("near") if is_near else None,
            "in_scope": self.link(near=None),
            "coloured": self.link(colour=None if self.query.get("colour") else "clusters"),
        }

    def _nodes_by_finding(
        self, marked: nodes.Marked
    ) -> list[tuple[Finding, list[tuple[str, str]]]]:
        """Returns each finding that marks nodes here, with the names and URLs of the first few."""
        listed = []
        for finding in self.page.findings:
            numbers = [n for n, found in marked.items() if any(f is finding for f in found)]
            links = [(self.graph.nodes[n].name, self.node_link(n)) for n in numbers[:MARKED_LISTED]]
            if links:
                listed.append((finding, links))
        return listed

    def _neighbourhood(self) -> tuple[Scene, dict[int, Box], list[tuple[str, str]]]:
        assert self.chosen
        scene, boxes = neighbourhood.around(self.graph, [self.chosen], int(str(self.query["near"])))
        for number, box in boxes.items():
            box.link = self.node_link(number)
        return scene, boxes, self._breadcrumbs(self.tree.homes[self.chosen])

    def _outline(self) -> tuple[Scene, dict[int, Box], list[tuple[str, str]]]:
        tree, query = self.tree, self.query
        function = (
            MAIN if self.chosen else self.graph.functions.get(query.get("function", ""), MAIN)
        )
        root = tree.groups.get(query.get("scope", ""), tree.tops[function])
        opened, shut = (
            [key for key in query.get(name, "").split(".") if key] for name in ("open", "shut")
        )
        outline = Outline(tree, root, set(opened), set(shut), self.chosen)
        opened = list(dict.fromkeys([*opened, *outline.revealed]))
        self.state |= {"scope": outline.root.key, "open": ".".join(opened) or None, "near": None}

        def toggled(group: Group, to_open: bool) -> str:
            lists = ([key for key in keys if key != group.key] for keys in (opened, shut))
            now_open, now_shut = (keys[-MAX_REMEMBERED_GROUPS:] for keys in lists)
            (now_open if to_open else now_shut).append(group.key)
            keys = {"open": ".".join(now_open) or None, "shut": ".".join(now_shut) or None}
            return self.link(**keys, focus=group.key, node=None, function=None)

        for frame in outline.scene.frames:
            assert frame.group
            frame.link, frame.entry = toggled(frame.group, to_open=False), self._enter(frame.group)
        for box in outline.scene.boxes:
            if box.group is None:
                box.link = self.node_link(box.number or MAIN)
            elif "outside" in box.styles or not outline.can_open(box.group):
                box.link = self._enter(box.group)
            else:
                box.link = toggled(box.group, to_open=True)
        return outline.scene, outline.boxes, self._breadcrumbs(outline.root)

    def _enter(self, group: Group) -> str:
        """Returns the URL that makes this group the root of the outline."""
        cleared = dict.fromkeys(("open", "shut", "node", "function", "near"))
        return self.link(**cleared, scope=group.key)

    def _breadcrumbs(self, group: Group) -> list[tuple[str, str]]:
        groups = dict.fromkeys([self.tree.tops[MAIN], *group.lineage()])
        return [(each.label, self._enter(each)) for each in groups]

    def _hits(self) -> list[int]:
        """Returns the chosen cluster's nodes, or else the search's matches, exact ones first."""
        graph, text = self.graph, self.query.get("q", "").strip().lower()
        # An error message names a tensor or a control input, and not its node.
        text = re.sub(r"^[\^%]|:\d+$", "", text)
        if cluster := self.query.get("cluster"):
            return [number for number, name in self.membership.items() if name == cluster]
        if not text:
            return []
        described = ((n, graph.nodes[n]) for n in graph.order if not graph.is_function(n))
        hits = [n for n, node in described if node.mentions(text)]
        return sorted(
            hits, key=lambda n: text not in (graph.nodes[n].name.lower(), graph.nodes[n].op.lower())
        )

    def _mark(self, boxes: dict[int, Box], marked: nodes.Marked, hits: list[int]) -> None:
        # Findings come worst first.
        for number, findings in marked.items():
            if (box := boxes.get(number)) and not box.mark:
                box.mark = findings[0].severity
                box.hint += f", {box.mark}"
        for number in nodes.first_nodes(self.page, self.graph, self.version) & boxes.keys():
            box = boxes[number]
            box.styles.append("first")
            box.hint += ", holds the first node" if box.group else ", first node"
        for box in {boxes[number] for number in hits if number in boxes}:
            box.styles.append("hit")
        if self.chosen in boxes:
            boxes[self.chosen].styles.append("chosen")

    def _colour(self, boxes: dict[int, Box]) -> list[tuple[str, int]]:
        """Colours the boxes by cluster, and returns the legend.

        Colours repeat, so each box's tooltip names its cluster too.
        """
        if not self.query.get("colour"):
            return []
        ranked = [name for name, _ in Counter(self.membership.values()).most_common()]
        colours = {name: rank % COLOURS for rank, name in enumerate(ranked)}
        found = clusters.majorities(self.membership, boxes)
        for box, name in found.items():
            box.styles.append(f"colour-{colours[name]}")
            box.hint += f", in {name}"
        drawn = set(found.values())
        return [(name, colours[name]) for name in ranked if name in drawn][: 2 * COLOURS]
