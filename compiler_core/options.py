"""What the owner of a graph can choose. The command line and the upload form share it."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from compiler_core.errors import RefusedInput
from compiler_core.report import Mode

Device = Literal["cpu", "gpu"]


class Options(Struct, frozen=True, kw_only=True):
    mode: Mode | None = None  # By default jit for a graph with XLA marks, else auto-cluster.
    input_shapes: dict[str, list[int]] = {}
    outputs: list[str] = []
    signature: str = ""
    virtual_gpu: str = ""
    timeout: float | None = None
    device: Device = "cpu"
    toolchain: str = "default"


def parse_input_shapes(entries: Iterable[str]) -> dict[str, list[int]]:
    """NAME=2x3, or NAME=scalar."""
    shapes = {}
    for entry in entries:
        name, _, text = (part.strip() for part in entry.rpartition("="))
        sizes = (
            [] if text.lower() == "scalar" else re.split(r"\s*[xX\u00d7,]\s*", text.strip("[]()"))
        )
        if not name or not all(re.fullmatch(r"[0-9]{1,12}", size) for size in sizes):
            raise RefusedInput(f"'{entry}' is not an input shape. Write NAME=2x3, or NAME=scalar.")
        shapes[name] = [int(size) for size in sizes]
    return shapes


def spell_input_shapes(shapes: dict[str, list[int]]) -> list[str]:
    return [f"{name}={'x'.join(map(str, shape)) or 'scalar'}" for name, shape in shapes.items()]


def parse_gpu_architecture(text: str) -> str:
    text = text.strip()
    if text and not re.fullmatch(r"[0-9]{1,2}(\.[0-9])?", text):
        raise RefusedInput(f"'{text}' is not a GPU compute capability. Write one like 6.1 or 8.0.")
    return text if not text or "." in text else f"{text}.0"
