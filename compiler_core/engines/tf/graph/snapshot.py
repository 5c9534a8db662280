"""Converts GraphDefs to snapshots: versioned JSON that can be read without TensorFlow.

A snapshot is {"format": 1, "dialect": "tensorflow", "nodes": [NODE], "functions": [FUNCTION]},
sorted by name. A constant has its dtype, its shape and a digest of its values. The values
themselves are included only if there are few.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import math
from pathlib import Path
from typing import Any, Dict

import numpy as np
import tensorflow as tf

from ... import wire
from ...snapshots import FORMAT, Store
from .statics import shape_from

MOVED = b"graphtriage moved this to "
SHOWN_VALUES, SHOWN_TEXT = 8, 200
# Passes add and drop these attributes freely. They do not change what a node computes.
ANNOTATIONS = ("_output_shapes", "_handle_shapes", "_handle_dtypes", "_input_shapes")

Json = Dict[str, Any]


class SnapshotStore:
    """Converts graphs to snapshots, and stores each distinct snapshot once."""

    def __init__(self, folder: Path) -> None:
        self.files = Store(folder)
        self._converted: dict[bytes, Json] = {}

    def convert(self, graph_def: Any) -> Json:
        functions = sorted(graph_def.library.function, key=lambda f: f.signature.name)
        return {
            "format": FORMAT,
            "dialect": "tensorflow",
            "nodes": self._nodes(graph_def.node),
            "functions": [self._cached(function, self._function) for function in functions],
        }

    def keep(self, graph: Json) -> str:
        return self.files.keep(json.dumps(graph, separators=(",", ":"), sort_keys=True).encode())

    def _cached(self, proto: Any, convert: Any) -> Json:
        """Converts a proto unless an equal one was seen.

        Conversion is slow, and most passes change few nodes.
        """
        key = hashlib.sha256(proto.SerializeToString(deterministic=True)).digest()
        if key not in self._converted:
            self._converted[key] = convert(proto)
        return self._converted[key]

    def _nodes(self, protos: Any) -> list[Json]:
        return [self._cached(proto, _node) for proto in sorted(protos, key=lambda n: n.name)]

    def _function(self, function: Any) -> Json:
        signature = function.signature
        return {
            "name": signature.name,
            "arguments": [[a.name, _dtype(a.type)] for a in signature.input_arg],
            "results": [[a.name, function.ret.get(a.name, "")] for a in signature.output_arg],
            "effects": sorted(function.control_ret.values()),
            "attrs": _attrs(function.attr),
            "nodes": self._nodes(function.node_def),
        }


def same_nodes(first: list[Json], second: list[Json]) -> bool:
    return len(first) == len(second) and all(map(same_node, first, second))


def same_node(first: Json, second: Json) -> bool:
    return first is second or all(first[key] == second[key] for key in first if key != "shapes")


def same_graph(first: Json, second: Json) -> bool:
    def same_function(a: Json, b: Json) -> bool:
        heads = all(a[key] == b[key] for key in ("name", "arguments", "results", "effects"))
        return a is b or (heads and same_nodes(a["nodes"], b["nodes"]))

    return (
        same_nodes(first["nodes"], second["nodes"])
        and len(first["functions"]) == len(second["functions"])
        and all(map(same_function, first["functions"], second["functions"]))
    )


def _node(proto: Any) -> Json:
    shapes = proto.attr["_output_shapes"].list.shape if "_output_shapes" in proto.attr else ()
    data = [name for name in proto.input if not name.startswith("^")]
    return {
        "name": proto.name,
        "op": proto.op,
        "inputs": [
            name[:-2] if name.endswith(":0") and name.count(":") == 1 else name for name in data
        ],
        "controls": sorted({name[1:] for name in proto.input if name.startswith("^")}),
        "device": proto.device,
        "attrs": _attrs(proto.attr),
        "shapes": [shape_from(shape) for shape in shapes],
    }


def _attrs(attrs: Any) -> Json:
    return {key: _value(attrs[key]) for key in attrs if key not in ANNOTATIONS}


def _value(attr: Any) -> Any:
    kind = attr.WhichOneof("value")
    if kind != "list":
        return kind and _item(kind, getattr(attr, kind))
    return [_item(field.name, item) for field, items in attr.list.ListFields() for item in items]


def _item(kind: str, value: Any) -> Any:
    convert: dict[str, Any] = {
        "s": _text,
        "f": _number,
        "type": _dtype,
        "shape": shape_from,
        "tensor": _tensor,
        "func": lambda f: {"function": f.name, "attrs": _attrs(f.attr)},
    }
    return convert[kind](value) if kind in convert else value


def _text(raw: bytes) -> str:
    shown = raw[:SHOWN_TEXT].decode(errors="backslashreplace")
    return shown if len(raw) <= SHOWN_TEXT else f"{shown}... {hashlib.sha256(raw).hexdigest()[:16]}"


def _number(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)


def _dtype(number: int) -> str:
    try:
        return str(tf.as_dtype(number).name)
    except TypeError:
        return f"dtype {number}"


def element_count(tensor: Any) -> int:
    return math.prod(dimension.size for dimension in tensor.tensor_shape.dim)


def _tensor(tensor: Any) -> Json:
    described = {
        "dtype": _dtype(tensor.dtype),
        "shape": shape_from(tensor.tensor_shape),
        "digest": values_digest(tensor),
    }
    if 0 <= element_count(tensor) <= SHOWN_VALUES:
        with contextlib.suppress(TypeError, ValueError):
            values = tf.make_ndarray(tensor).flat
            return {
                **described,
                "values": [_text(v) if isinstance(v, bytes) else str(v) for v in values],
            }
    return described


def values_digest(tensor: Any) -> str:
    """Returns a digest of a TensorProto's values that does not depend on how they are encoded.

    They may be raw bytes, a list, or a list whose last value is implicitly repeated.
    """
    content = tensor.tensor_content
    if content.startswith(MOVED):
        return str(content[len(MOVED) :].decode().partition(".")[0])
    try:
        values = _without_final_repeats(_stored_values(tensor, content))
        data = repr(list(values)).encode() if values.dtype == object else values.view(np.uint8)
    except (TypeError, ValueError):
        data = tensor.SerializeToString(deterministic=True)
    return hashlib.sha256(data).hexdigest()[:32]


def _stored_values(tensor: Any, content: bytes) -> Any:
    """Returns only the values that the proto stores.

    They are never expanded to the full shape, which a few bytes can make enormous.
    """
    dtype = tf.as_dtype(tensor.dtype)
    if content:
        return np.frombuffer(content, dtype.as_numpy_dtype)
    listed = sum(len(items) for field, items in tensor.ListFields() if field.name.endswith("_val"))
    if not listed:
        return np.array([b""], object) if dtype == tf.string else np.zeros(1, dtype.as_numpy_dtype)
    if dtype == tf.float32:
        # Packed floats are raw bytes on the wire; reading or copying millions one by one takes seconds.
        fields = wire.fields(memoryview(tensor.SerializeToString()))
        packed = next((f.body for f in fields if f.number == tensor.FLOAT_VAL_FIELD_NUMBER), None)
        return np.frombuffer(packed or b"", "<f4")
    flat = type(tensor)()
    flat.CopyFrom(tensor)
    flat.ClearField("tensor_shape")
    flat.tensor_shape.dim.add(size=listed // 2 if dtype.is_complex else listed)
    return tf.make_ndarray(flat)


def _without_final_repeats(values: Any) -> Any:
    if len(values) < 2 or values[-1] != values[-2]:
        return values
    different = np.flatnonzero(values != values[-1])
    return values[: different[-1] + 2 if len(different) else 1]
