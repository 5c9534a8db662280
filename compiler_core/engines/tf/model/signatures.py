"""Turns the signatures of a MetaGraphDef into targets to run."""

from __future__ import annotations

import hashlib
from typing import Any, Iterator

from ...user_inputs import Refusal
from ..graph import xla_marks
from ..graph.dataflow import (
    Dataflow,
    Node,
    Scope,
    Tensor,
    ancestors,
    function_names,
    with_functions,
)
from .sinks import Roots, fetchable


def public_names(meta: Any) -> list[str]:
    names = [name for name in meta.signature_def if not name.startswith("__")]
    return sorted(names, key=lambda name: (name != "serving_default", name))


def roots(meta: Any, flow: Dataflow, name: str) -> Roots:
    signature = meta.signature_def[name]
    inputs = dict(_tensors(signature.inputs, flow, name))
    returned = _tensors(signature.outputs, flow, name)
    # An input that is returned unchanged is left out, since it cannot be both fed and fetched.
    fetched = {key: tensor for key, tensor in returned if tensor not in inputs.values()}
    outputs = {key: tensor for key, tensor in fetched.items() if tensor in fetchable(tensor.node)}
    steps = [tensor.node for key, tensor in fetched.items() if key not in outputs]
    return Roots(name, outputs, steps, inputs)


def _tensors(infos: Any, flow: Dataflow, signature: str) -> Iterator[tuple[str, Tensor]]:
    for key in sorted(infos):
        for part, reference in _parts(infos[key]):
            tensor = flow.main.tensor(reference)
            if tensor is None:
                raise Refusal(
                    f"Signature '{signature}' names '{reference}', which the graph lacks."
                )
            yield key + part, tensor


def _parts(info: Any) -> list[tuple[str, str]]:
    if info.HasField("coo_sparse"):
        parts = ("indices", "values", "dense_shape")
        return [(f"/{part}", getattr(info.coo_sparse, f"{part}_tensor_name")) for part in parts]
    if info.HasField("composite_tensor"):
        return [(f"/{i}", part.name) for i, part in enumerate(info.composite_tensor.components)]
    return [("", info.name)]


def computation_key(flow: Dataflow, found: Roots) -> str:
    """Returns a key that is equal for signatures that differ only in names.

    Every Keras export has two such signatures.
    """
    ends = [tensor.node for tensor in found.outputs.values()] + found.steps
    inputs = set(found.inputs.values())
    nodes = ancestors(ends, inputs)
    # The inputs count too, with their shapes, and are numbered in the order of their first use.
    used = (tensor.node for node in nodes for tensor in node.inputs if tensor in inputs)
    nodes = list(dict.fromkeys([*nodes, *used]))
    ports = [(nodes.index(tensor.node), tensor.port) for tensor in found.outputs.values()]
    fed = {tensor.node for tensor in inputs}
    asks_for_xla = bool(xla_marks.regions(with_functions(nodes)))
    return f"{ports}{asks_for_xla}{_digest(flow, nodes, fed, {})}"


def _digest(flow: Dataflow, nodes: list[Node], fed: set[Node], known: dict[Scope, str]) -> str:
    numbers = {node: number for number, node in enumerate(nodes)}
    digest = hashlib.sha256()
    for node in nodes:
        edges = [(numbers.get(t.node), t.port) for t in node.inputs]
        edges += [(numbers.get(control), -1) for control in node.controls]
        bodies = [_function_digest(flow, function, known) for function in node.functions]
        # Only their names distinguish stateful sources, such as variables.
        state = not node.inputs and node not in fed and not node.scope.name and node.name
        digest.update(repr((node.op, edges, bodies, state)).encode())
        for key in sorted(node.proto.attr):
            value = node.proto.attr[key]
            if not key.startswith("_") and not (function_names(node.proto) and value.func.name):
                digest.update(key.encode() + value.SerializeToString(deterministic=True))
    return digest.hexdigest()


def _function_digest(flow: Dataflow, function: Scope, known: dict[Scope, str]) -> str:
    if function not in known:
        known[function] = function.name  # This ends the recursion if a function calls itself.
        nodes = list(function.nodes.values())
        results = [
            result and (nodes.index(result.node), result.port) for result in function.results
        ]
        known[function] = f"{results}{_digest(flow, nodes, set(), known)}"
    return known[function]
