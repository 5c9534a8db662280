"""Copies a target into a function of its own, and adds a call of that function."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import tensorflow as tf

from ...protocol import Target
from ..graph import ops, own_nodes
from ..graph.dataflow import Dataflow, Node, Tensor, ancestors


class Outlined(NamedTuple):
    function: Any  # A FunctionDef.
    call: Any  # A NodeDef.
    arguments: list[Tensor]
    ends: tuple[list[str], list[str]]  # The call's fetches and steps.


def body(flow: Dataflow, target: Target) -> list[Node]:
    """Returns the main graph's nodes that get compiled. Inputs and variables stay outside."""
    fed = set(_tensors(flow, target["feeds"]))
    ends = [tensor.node for tensor in _tensors(flow, target["outputs"])]
    needed = ancestors(ends + [flow.main.nodes[name] for name in target["steps"]], fed)
    inputs = ops.VARIABLES | ops.PLACEHOLDERS
    return [node for node in needed if node.op not in inputs and Tensor(node, 0) not in fed]


def outline(flow: Dataflow, target: Target, name: str) -> Outlined:
    nodes, outputs = body(flow, target), _tensors(flow, target["outputs"])
    inside, fed = set(nodes), set(_tensors(flow, target["feeds"]))
    used = [tensor for node in nodes for tensor in node.inputs] + outputs
    crossing = dict.fromkeys(t for t in used if t in fed or t.node not in inside)
    arguments = sorted(crossing, key=lambda tensor: tensor.dtype == tf.resource)
    function = flow.graph_def.library.function.add()
    _define(function, name, nodes, arguments, outputs, target["steps"])
    call = flow.graph_def.node.add(
        name=name, op="StatefulPartitionedCall", input=[tensor.name for tensor in arguments]
    )
    call.attr["f"].func.name = function.signature.name
    dtypes, results = ([t.dtype.as_datatype_enum for t in side] for side in (arguments, outputs))
    ops.set_types(call, Tin=dtypes, Tout=results)
    return Outlined(
        function, call, arguments, ([f"{name}:{n}" for n in range(len(outputs))], [name])
    )


def _define(
    function: Any,
    name: str,
    nodes: list[Node],
    arguments: list[Tensor],
    outputs: list[Tensor],
    steps: list[str],
) -> None:
    signature = function.signature
    signature.name, signature.is_stateful = f"{name}_body", True
    renamed = _argument_names(arguments, {node.name for node in nodes})
    for tensor, argument in renamed.items():
        signature.input_arg.add(name=argument, type=tensor.dtype.as_datatype_enum)
    inside = set(nodes)
    for node in nodes:
        proto = function.node_def.add()
        proto.CopyFrom(node.proto)
        proto.attr.pop("_class", None)
        proto.input[:] = [renamed.get(t) or t.reference(in_function=True) for t in node.inputs]
        proto.input.extend(f"^{control.name}" for control in node.controls if control in inside)
    for number, tensor in enumerate(outputs):
        result = signature.output_arg.add(name=f"{own_nodes.RESULT}{number}")
        result.type = tensor.dtype.as_datatype_enum
        function.ret[result.name] = renamed.get(tensor) or tensor.reference(in_function=True)
    for number, step in enumerate(steps):
        signature.control_output.append(f"graphtriage_step_{number}")
        function.control_ret[f"graphtriage_step_{number}"] = step


def _argument_names(arguments: list[Tensor], taken: set[str]) -> dict[Tensor, str]:
    """Names each argument after its node, in the lower case that a function's signature needs."""
    names = {}
    for tensor in arguments:
        name = re.sub(r"^(?=[^a-z])", "arg_", re.sub(r"\W", "_", tensor.node.name.lower()))
        while name in taken:
            name += "_"
        taken.add(name)
        names[tensor] = name
    return names


def _tensors(flow: Dataflow, named: list[Any]) -> list[Tensor]:
    return [tensor for tensor in (flow.main.tensor(item["tensor"]) for item in named) if tensor]
