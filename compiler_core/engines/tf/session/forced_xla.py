"""Compiles a whole target with XLA, as jit_compile=True does, and lists the ops that prevent it."""

from __future__ import annotations

import inspect

import tensorflow as tf

from ...protocol import Site, Target
from ..graph import kernels, ops
from ..graph.dataflow import Dataflow, Node, with_functions
from ..graph.inspection import site
from .outlining import body, outline

XLA_DEVICE, XLA_GPU_DEVICE = "XLA_CPU_JIT", "XLA_GPU_JIT"
# XLA handles these without a kernel, so a plain look-up would raise false alarms.
HANDLED_OTHERWISE = ops.V1_CONTROL_FLOW | ops.VARIABLES | ops.PLACEHOLDERS | ops.CALLS
HANDLED_OTHERWISE |= ops.names("XlaClusterOutput XlaLaunch Const NoOp")


def wrap(flow: Dataflow, target: Target, name: str, as_call: bool) -> tuple[list[str], list[str]]:
    """Adds a copy of the target that XLA must compile. Returns the copy's fetches and steps.

    The copy is an XlaLaunch, or with `as_call` a call marked _XlaMustCompile. Only XlaLaunch
    accepts Switch and Merge, and only the call works out which inputs XLA needs as constants.
    """
    for node in with_functions(body(flow, target)):
        # A function that is traced for XLA lacks this attribute, and XLA cannot undo the lowering.
        node.proto.attr.pop("_lower_using_switch_merge", None)
    outlined = outline(flow, target, name)
    outlined.function.attr["_XlaMustCompile"].b = True
    call = outlined.call
    if as_call:
        call.attr["_XlaMustCompile"].b = True
        return outlined.ends
    dtypes, results = (list(call.attr[key].list.type) for key in ("Tin", "Tout"))
    plain = [dtype for dtype in dtypes if dtype != tf.resource.as_datatype_enum]
    call.op = "XlaLaunch"
    call.ClearField("attr")
    call.attr["function"].func.name = outlined.function.signature.name
    call.attr["Nresources"].i = len(dtypes) - len(plain)
    ops.set_types(call, Tconstants=[], Targs=plain, Tresults=results)
    return outlined.ends


def blockers(nodes: list[Node], gpu: bool = False) -> list[Site]:
    """Returns every node that has no XLA kernel. TensorFlow's own error names only the first."""
    # XLA's kernels enter the registry at the first compilation.
    is_renamed = "jit_compile" in inspect.signature(tf.function).parameters
    forced = {"jit_compile" if is_renamed else "experimental_compile": True}
    tf.function(lambda x: x + 1, autograph=False, **forced)(tf.constant(1))
    kernels.registered.cache_clear()
    device = XLA_GPU_DEVICE if gpu else XLA_DEVICE
    return [
        site(node, _reason(node, device))
        for node in dict.fromkeys(with_functions(nodes))
        if node.op not in HANDLED_OTHERWISE
        and not node.bodies()
        and not kernels.runs_on(node, device)
        and not _only_carries_a_message(node)
    ]


def _reason(node: Node, device: str) -> str:
    if device in kernels.devices(node.op):
        dtypes = sorted({tensor.dtype.name for tensor in node.inputs if tensor.dtype})
        return f"no XLA kernel for {', '.join(dtypes) or 'this type'}"
    return "no XLA kernel"


def _only_carries_a_message(node: Node) -> bool:
    """True if the node only copies a value to another op.

    A copy of a string is not what blocks XLA; the op that makes or uses the string is.
    """
    return node.op in ops.COPIES and any(user.op != "NoOp" for user in node.followers)
