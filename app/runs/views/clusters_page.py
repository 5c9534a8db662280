"""Serves the page of a graph's clusters, or of a module's fusions."""

import contextlib
from typing import NamedTuple
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from app.runs import stored_graphs
from app.runs.views import versions
from app.runs.views.run_page import RunPage
from compiler_core.graph.index import Graph
from compiler_core.report import Cluster, Unclustered
from compiler_core.view import clusters as membership

ROWS_PER_PAGE, GROUPS_SHOWN, NODES_SHOWN = 50, 40, 30


class LinkedNode(NamedTuple):
    name: str
    url: str  # Empty if no stored graph has the node.


class _Graphs:
    """Finds the stored graph that has a cluster or a node.

    A report from before the clustered graphs were kept has only the uploaded and the optimised one.
    """

    def __init__(self, page: RunPage) -> None:
        self._page, listed = page, versions.listed(page)
        self._by_digest = {version.digest: version for version in listed}
        self._usual = [v for key in ("optimised", "") for v in listed if v.key == key]

    def find(self, name: str, snapshot: str) -> tuple[str, Graph] | None:
        """Returns the key and the graph of the first version that has the node."""
        own = [self._by_digest[snapshot]] if snapshot in self._by_digest else []
        for version in own + self._usual:
            with contextlib.suppress(stored_graphs.Unreadable):
                graph = stored_graphs.graph(version.digest)
                if graph.find_labelled(name) or graph.find(name):
                    return version.key, graph
        return None

    def url(self, name: str, snapshot: str, **query: object) -> str:
        found = self.find(name, snapshot)
        key = found and (found[0] or None)
        return self._page.url("run-graph", graph=key, colour="clusters", **query) if found else ""

    def link(self, name: str, snapshot: str) -> LinkedNode:
        return LinkedNode(name, self.url(name, snapshot, node=name, near=2))

    def cluster_url(self, cluster: Cluster) -> str:
        if self._page.module:
            return self.url(cluster.name, "", node=cluster.name)
        first = next(iter(cluster.nodes), "")
        return self.url(first, cluster.snapshot, cluster=cluster.name)


@require_safe
def clusters(request: HttpRequest, pk: UUID) -> HttpResponse:
    page = RunPage.of(request, pk)
    report, graphs = page.report, _Graphs(page)
    own = sorted(
        (cluster for cluster in report.clusters if cluster.module == page.module_name),
        key=lambda cluster: -len(cluster.nodes),
    )
    homes = {node.node: node.snapshot for node in report.unclustered}
    homes |= {name: cluster.snapshot for cluster in own for name in cluster.nodes}

    def links(names: list[str]) -> list[LinkedNode]:
        return [graphs.link(name, homes.get(name, "")) for name in names[:NODES_SHOWN]]

    breakers = _of_fusions(page) if page.module else _of_clusters(report.unclustered, own, graphs)
    boundaries = [row for row in report.boundaries if row.module == page.module_name]
    listed = Paginator(own, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    covered = sum(len(cluster.nodes) for cluster in own)
    context = page.context(
        "run-clusters",
        stage=page.stage("cluster"),
        page=listed,
        rows=[(cluster, graphs.cluster_url(cluster)) for cluster in listed],
        graph_url=graphs.cluster_url(own[0]) if own else "",
        largest=len(own[0].nodes) if own else 0,
        compiled={chain.first.item for chain in page.busy_chains},
        covered=covered,
        total=covered + sum(len(breaker.nodes) for breaker in breakers),
        breakers=breakers,
        breaker_rows=[(breaker, links(breaker.nodes)) for breaker in breakers[:GROUPS_SHOWN]],
        boundaries=boundaries,
        boundary_rows=[
            (row, links([row.from_node, *row.through, row.to_node]))
            for row in boundaries[:GROUPS_SHOWN]
        ],
        groups_shown=GROUPS_SHOWN,
        nodes_shown=NODES_SHOWN,
        most_touched=max((len(breaker.touched) for breaker in breakers), default=0),
    )
    return render(request, "runs/clusters.html", context)


def _of_fusions(page: RunPage) -> list[membership.Breaker]:
    with contextlib.suppress(stored_graphs.Unreadable):
        if optimised := versions.named(page, "optimised"):
            return membership.of_fusions(stored_graphs.graph(optimised.digest))
    return []


def _of_clusters(
    outside: list[Unclustered], own: list[Cluster], graphs: _Graphs
) -> list[membership.Breaker]:
    """Counts the clusters that a node borders in the graph of the largest."""
    found = graphs.find(own[0].nodes[0], own[0].snapshot) if own and own[0].nodes else None
    graph = found[1] if found else None
    return membership.of_clusters(
        outside, graph, membership.in_clusters(graph, own) if graph else {}
    )
