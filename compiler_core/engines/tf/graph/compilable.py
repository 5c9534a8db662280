"""Finds the largest part of a function that can stay compiled, when some of its ops block XLA."""

from __future__ import annotations

import re
from typing import Collection, Iterator

from ...protocol import CompilablePart
from . import ops
from .dataflow import ARGUMENT, Node, Scope, in_order, with_functions

_FREE = (
    ops.VARIABLES | ops.PLACEHOLDERS | ops.names(f"{ARGUMENT} Const Identity NoOp ReadVariableOp")
)
_GRADIENT = re.compile(r"^(gradient_tape|gradients(_\d+)?)/")


def largest_part(nodes: list[Node], blocking: Collection[str]) -> CompilablePart | None:
    """`blocking` has the labels of the nodes that XLA cannot compile. Returns None if no layer is free."""
    by_scope: dict[Scope, list[Node]] = {}
    for node in dict.fromkeys(nodes):
        by_scope.setdefault(node.scope, []).append(node)
    parts = [part for own in by_scope.values() for part in _stretches(own, blocking)]
    if not parts:
        return None
    largest = max(parts, key=_size)
    layers = list(dict.fromkeys(filter(None, map(_layer, largest))))
    total = sum(node.op not in _FREE and not node.functions for node in dict.fromkeys(nodes))
    return CompilablePart(layers=layers, nodes=_size(largest), of_nodes=total) if layers else None


def _stretches(nodes: list[Node], blocking: Collection[str]) -> Iterator[list[Node]]:
    """Groups one function's nodes by how many blocked nodes lie on their longest path from the inputs.

    A layer with a blocking op is left out whole, since the user can only split the model between layers.
    """
    blocked = {n for n in nodes if any(each.label in blocking for each in with_functions([n]))}
    if not blocked:
        return
    layers = set(map(_layer, blocked)) - {""}
    blocked |= {node for node in nodes if _layer(node) in layers}
    levels: dict[Node, int] = {}
    stretches: dict[int, list[Node]] = {}
    for node in in_order(nodes):
        sources = (tensor.node for tensor in node.inputs)
        levels[node] = max((levels.get(s, 0) + (s in blocked) for s in sources), default=0)
        if node not in blocked and node.op not in _FREE:
            stretches.setdefault(levels[node], []).append(node)
    yield from stretches.values()


def _size(nodes: list[Node]) -> int:
    return sum(n.op not in _FREE and not n.functions for n in with_functions(nodes))


def _layer(node: Node) -> str:
    """Returns the model's and the layer's name scope, without those of the ops inside the layer."""
    return "/".join(_GRADIENT.sub("", node.name).split("/")[:-1][:2])
