"""Moves that inline functions and remove control flow, so that the other moves can reach inside."""

from __future__ import annotations

from typing import Any

from ..graph import ops
from ..graph.dataflow import ARGUMENT, Node, Tensor
from .draft import Draft


def is_call(node: Node) -> bool:
    return bool(node.functions) and (node.op in ops.CALLS or node.op == node.functions[0].name)


def inline(draft: Draft, nodes: list[Node]) -> None:
    """Inlines each call. The call node becomes an IdentityN of the function's results."""
    for label in [node.label for node in nodes]:
        for call in draft.nodes([label]):
            _inline(draft, call)
            draft.reindex()


def _inline(draft: Draft, call: Node) -> None:
    scope, body = call.scope, call.functions[0]
    nested = bool(scope.name)
    passed = dict(zip(body.arguments, (tensor.reference(nested) for tensor in call.inputs)))
    waits = [f"^{control.name}" for control in call.controls]

    def reference(tensor: Tensor) -> str:
        return passed.get(tensor.node) or f"{call.name}/{tensor.reference(nested)}"

    for node in body.nodes.values():
        if node.op != ARGUMENT:
            copy = scope.protos.add()
            copy.CopyFrom(node.proto)
            copy.name = f"{call.name}/{node.name}"
            own = [f"^{call.name}/{c.name}" for c in node.controls if c.op != ARGUMENT]
            copy.input[:] = [*map(reference, node.inputs), *own, *waits]
    results = [result for result in body.results if result]
    effects = [f"^{call.name}/{name}" for name in body.function.control_ret.values()]
    for port in range(len(results) if nested else 0):
        draft.redirect(Tensor(call, port), f"{call.name}:output:{port}")
    dtypes = [argument.type for argument in body.function.signature.output_arg]
    call.proto.op = "IdentityN" if results else "NoOp"
    call.proto.input[:] = [*map(reference, results), *effects]
    call.proto.ClearField("attr")
    if results:
        call.proto.attr["T"].list.type.extend(dtypes)


def unused_arguments(node: Node) -> list[int]:
    """Returns the positions of the callee's unused arguments, if this node is its only caller."""
    if node.op not in ops.CALLS or not node.functions or len(node.functions[0].callers) != 1:
        return []
    body = node.functions[0]
    returned = {result.node for result in body.results if result}
    return [n for n, own in enumerate(body.arguments) if not own.followers and own not in returned]


def drop_unused_arguments(draft: Draft, nodes: list[Node]) -> None:
    """Removes the unused arguments from each call and its function.

    A compiled function cannot be inlined, and would otherwise keep every variable that it captured.
    """
    for call in nodes:
        function = call.functions[0].function
        for position in reversed(unused_arguments(call)):
            del call.proto.input[position]
            del call.proto.attr["Tin"].list.type[position]
            del function.signature.input_arg[position]
        # These refer to arguments by position, so they are now stale.
        call.proto.attr.pop("_read_only_resource_inputs", None)
        function.attr.pop("_input_shapes", None)
        function.ClearField("arg_attr")
        function.ClearField("resource_arg_unique_id")


def run_first_body(draft: Draft, nodes: list[Node]) -> None:
    """Replaces each loop with one call to its body, and each conditional with its first branch."""
    for node in nodes:
        _become_a_call(node, _bodies(node)[0])


def run_last_branch(draft: Draft, nodes: list[Node]) -> None:
    for node in nodes:
        _become_a_call(node, _bodies(node)[-1])


def _bodies(node: Node) -> list[str]:
    named = [node.attr(key).func.name for key in ("body", "then_branch", "else_branch")]
    return [*filter(None, named), *(branch.name for branch in node.attr("branches").list.func)]


def _become_a_call(node: Node, function: str) -> None:
    first = int(node.op in ops.BRANCHES)
    dtypes: dict[str, Any] = {
        "Tin": [tensor.dtype.as_datatype_enum for tensor in node.inputs[first:]],
        "Tout": [dtype for _, _, dtype in node.outputs()],
    }
    node.proto.op = "StatefulPartitionedCall"
    del node.proto.input[:first]
    node.proto.ClearField("attr")
    node.proto.attr["f"].func.name = function
    ops.set_types(node.proto, **dtypes)
