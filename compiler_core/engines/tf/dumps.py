"""The graphs that TensorFlow dumps. Large constants are moved out and kept once, by content."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from google.protobuf.message import DecodeError

from . import neutral

FOLDER = "dumps"
WRITTEN = re.compile(rf"\] Dumped Graph to \S*/{FOLDER}/([^/\n]+\.pb(?:txt)?)$", re.MULTILINE)
LARGE_DUMP_BYTES = 2 << 20
LARGE_CONSTANT_ELEMENTS = 1024


def slim(folder: Path, name: str) -> None:
    path = folder / FOLDER / name
    if not path.exists() or path.stat().st_size < LARGE_DUMP_BYTES:
        return
    graph_def = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    for tensor in _constants(graph_def):
        if neutral.element_count(tensor) < LARGE_CONSTANT_ELEMENTS:
            continue
        kept = folder / FOLDER / neutral.values_digest(tensor)
        kept = kept.with_suffix(f".{tensor.dtype}-{neutral.element_count(tensor)}")
        if not kept.exists():
            kept.write_bytes(tensor.SerializeToString())
        for field, _ in tensor.ListFields():
            if field.name.endswith("_val"):
                tensor.ClearField(field.name)
        tensor.tensor_content = neutral.MOVED + kept.name.encode()
    partial = path.with_suffix(".part")
    partial.write_bytes(graph_def.SerializeToString())
    partial.replace(path)


def read(folder: Path, name: str, with_constants: bool = False) -> Any:
    """The GraphDef, or None if the dump is missing or was cut short."""
    try:
        graph_def = _parse(folder / FOLDER / name)
    except (OSError, DecodeError, text_format.ParseError):
        return None
    for tensor in _constants(graph_def) if with_constants else ():
        if tensor.tensor_content.startswith(neutral.MOVED):
            kept = tensor.tensor_content[len(neutral.MOVED) :].decode()
            shape = tensor.tensor_shape.SerializeToString()
            tensor.ParseFromString((folder / FOLDER / kept).read_bytes())
            tensor.tensor_shape.ParseFromString(shape)
    return graph_def


def _parse(path: Path) -> Any:
    if path.suffix == ".pbtxt":  # Older versions write nothing else.
        return text_format.Merge(path.read_text("utf-8", "replace"), tf.compat.v1.GraphDef())
    return tf.compat.v1.GraphDef.FromString(path.read_bytes())


def _constants(graph_def: Any) -> list[Any]:
    nodes = [*graph_def.node, *(n for f in graph_def.library.function for n in f.node_def)]
    return [
        node.attr["value"].tensor for node in nodes if node.op == "Const" and "value" in node.attr
    ]
