"""Edits a GraphDef in place, in the main graph or in a function."""

from __future__ import annotations

from typing import Any, Iterable

import numpy as np
import tensorflow as tf

from . import ops, xla_marks
from .dataflow import Node, Tensor


class Inserter:
    """Adds nodes beside one node, in its function, control-flow frame and XLA region."""

    def __init__(self, beside: Node) -> None:
        self.beside = beside
        self.in_function = bool(beside.scope.name)
        self.count = 0

    def add(self, op: str, inputs: Iterable[str], **dtypes: int) -> tuple[Any, str]:
        """Adds a node. Returns its NodeDef, and the input string that names its first output."""
        self.count += 1
        name = f"{self.beside.name}/graphtriage_{self.count}"
        proto = self.beside.scope.protos.add(name=name, op=op, input=inputs)
        for key, dtype in dtypes.items():
            proto.attr[key].type = dtype
        for mark in set(xla_marks.MARKS).intersection(self.beside.proto.attr):
            proto.attr[mark].CopyFrom(self.beside.proto.attr[mark])
        output = ops.definition(op).output_arg[0].name
        return proto, f"{name}:{output}:0" if self.in_function else name

    def constant(self, value: Any, dtype: int, after: str) -> str:
        """Adds a constant.

        Its control edge from `after` puts it in that node's control-flow frame.
        """
        proto, reference = self.add("Const", [f"^{after}"], dtype=dtype)
        array = np.asarray(value).astype(tf.as_dtype(dtype).as_numpy_dtype)
        proto.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(array))
        return reference


def become_identity(node: Node, source: str, dtype: int) -> None:
    """Turns the node into an Identity of `source`, keeping its name, control edges and XLA marks."""
    if node.scope.name:
        # In a function, a reference includes the output's name, which differs between ops.
        _rename_output(node, f"{node.name}:output:0")
    proto = node.proto
    proto.op = "Identity"
    proto.input[:] = [source, *(name for name in proto.input if name.startswith("^"))]
    for key in set(proto.attr) - set(xla_marks.MARKS):
        del proto.attr[key]
    proto.attr["T"].type = dtype


def redirect(node: Node, reference: str) -> None:
    """Makes every consumer of the node's first output use `reference` instead."""
    redirect_tensor(Tensor(node, 0), reference)


def redirect_tensor(old: Tensor, reference: str) -> None:
    """Makes every consumer of `old` use `reference` instead."""
    scope = old.node.scope
    for port, use in old.node.uses:
        if port == old.port:
            use.node.proto.input[use.position] = reference
    for position, result in enumerate(scope.results):
        if result == old:
            scope.function.ret[scope.function.signature.output_arg[position].name] = reference


def _rename_output(node: Node, new: str) -> None:
    old = Tensor(node, 0).reference(in_function=True)
    if old == new:
        return
    # This scans the protos, because the index lacks the nodes that were inserted since it was built.
    for proto in node.scope.protos:
        if old in proto.input:
            proto.input[:] = [new if reference == old else reference for reference in proto.input]
    results = node.scope.function.ret
    results.update({name: new for name, reference in results.items() if reference == old})
