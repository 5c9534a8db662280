"""Finds a Python loop that tracing has unrolled: the same few ops, chained many times over."""

import math
import re
from collections import Counter
from typing import NamedTuple

from compiler_core.graph.index import ARGUMENT, Graph

MIN_REPEATS = 32
_INPUTS = {"parameter", ARGUMENT, "Placeholder", "VarHandleOp", "VariableV2"}
_CONSTANTS = {"constant", "Const"}
MIN_WEIGHT_SIZE = 8  # A smaller constant is an index, a shape or a factor.


class Repetition(NamedTuple):
    repeats: int
    nodes: int  # In all the repeats together.
    ops: list[str]  # The commonest first.
    example: str  # The name of one of the nodes.
    source: str
    has_own_weights: bool  # Then the repeats are layers, and not the iterations of a loop.


def largest(graph: Graph) -> Repetition | None:
    """Returns the largest repetition within any one function."""
    depths = [0] * len(graph)
    for number in graph.order:
        sources = (edge.source for edge in graph.edges[number] if not edge.is_call)
        depths[number] = 1 + max((depths[source] for source in sources), default=0)
    found = (_within(graph, list(names.values()), depths) for names in graph.names)
    return max(filter(None, found), key=lambda each: each.nodes, default=None)


def constant_size(graph: Graph, number: int) -> int:
    """Returns how many values a constant has, or 0 for another node."""
    node = graph.nodes[number]
    if node.op not in _CONSTANTS:
        return 0
    if graph.is_hlo:
        sizes = re.search(r"\[([\d,]*)\]", node.type)
        return math.prod(map(int, filter(None, sizes[1].split(",")))) if sizes else 0
    value = node.attrs.get("value")
    return math.prod(size or 0 for size in value["shape"] or ()) if isinstance(value, dict) else 0


def _within(graph: Graph, members: list[int], depths: list[int]) -> Repetition | None:
    alike: dict[object, list[int]] = {}
    for number in members:
        node = graph.nodes[number]
        operands = tuple(graph.nodes[edge.source].op for edge in graph.edges[number])
        alike.setdefault((node.op, node.type, node.source, operands), []).append(number)
    # Copies at one depth are parallel, as an optimiser's updates are, and are no loop's iterations.
    chained = [same for same in alike.values() if len({depths[n] for n in same}) >= MIN_REPEATS]
    if not chained:
        return None
    repeats = _commonest_count([len(same) for same in chained])
    nodes = [graph.nodes[n] for same in alike.values() if len(same) >= repeats - 2 for n in same]
    computing = [graph.nodes[number] for same in chained for number in same]
    sources = Counter(node.source for node in computing if node.source)
    weights = sum(
        graph.nodes[n].op in _INPUTS or constant_size(graph, n) >= MIN_WEIGHT_SIZE for n in members
    )
    return Repetition(
        repeats=repeats,
        nodes=len(nodes),
        ops=[op for op, _ in Counter(node.op for node in computing).most_common()],
        example=computing[len(computing) // 2].name,
        source=sources.most_common(1)[0][0] if sources else "",
        has_own_weights=weights >= repeats // 2,
    )


def _commonest_count(counts: list[int]) -> int:
    """Returns the mode, counting near misses too, since the first and last iteration often differ."""
    return max(counts, key=lambda count: (sum(0 <= count - other <= 2 for other in counts), -count))
