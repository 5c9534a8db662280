"""Finds and removes the attributes with which a graph's author requests XLA compilation."""

from __future__ import annotations

from typing import Iterable

from . import ops
from .dataflow import Dataflow, Node, with_functions

MARKS = (
    "_XlaMustCompile",
    "_XlaCompile",
    "_xla_compile_id",
    "_XlaScope",
    "_xla_compile_device_type",
)


def regions(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    """Returns the nodes that XLA must compile, grouped by function or by xla.compile cluster."""
    found: dict[str, list[Node]] = {}
    for node in nodes:
        if node.attr("_xla_compile_id").s:
            name = node.attr("_xla_compile_id").s.decode(errors="replace")
            found.setdefault(name, []).extend(with_functions([node]))
        elif node.functions and _must_compile(node):
            found[node.functions[0].name] = with_functions([node])[1:]
    return found


def _must_compile(call: Node) -> bool:
    if call.op == "XlaLaunch" or call.attr("_XlaMustCompile").b:
        return True
    attrs = call.functions[0].function.attr
    return call.op in ops.CALLS and "_XlaMustCompile" in attrs and attrs["_XlaMustCompile"].b


def strip(flow: Dataflow) -> None:
    """Removes every request for XLA, so that the reference run is really unoptimised."""
    for scope in flow.functions.values():
        for mark in MARKS:
            scope.function.attr.pop(mark, None)
    for node in flow.all_nodes():
        for mark in MARKS:
            node.proto.attr.pop(mark, None)
        if node.op == "XlaClusterOutput":
            node.proto.op = "Identity"
        elif node.op == "XlaLaunch":
            _launch_to_call(node)


def _launch_to_call(launch: Node) -> None:
    proto = launch.proto
    name, results = launch.attr("function").func.name, list(launch.attr("Tresults").list.type)
    proto.op = "StatefulPartitionedCall"
    proto.ClearField("attr")
    proto.attr["f"].func.name = name
    inputs = [tensor.dtype.as_datatype_enum for tensor in launch.inputs]
    ops.set_types(proto, Tin=inputs, Tout=results)
