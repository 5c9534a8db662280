"""The neutral form as types. A field that one dialect lacks is empty in it."""

from typing import Any, Literal

import msgspec


class Node(msgspec.Struct, gc=False):
    name: str
    op: str
    inputs: list[str] = []
    attrs: dict[str, Any] = {}
    controls: list[str] = []
    source: str = ""  # The file and line that made it.
    # TensorFlow:
    device: str = ""
    shapes: list[list[int | None] | None] = []
    # HLO:
    type: str = ""
    literal: str = ""
    scope: str = ""
    origin: str = ""  # The upload's instruction that it came from.

    def mentions(self, lowered: str) -> bool:
        return lowered in f"{self.name} {self.op} {self.scope}".lower()

    @property
    def uploaded_as(self) -> str:
        """Where the upload gave an instruction no scope, its name took the scope's place."""
        return self.origin or self.scope.rpartition("/")[2]


class Function(msgspec.Struct, kw_only=True):
    nodes: list[Node]
    name: str = ""
    # TensorFlow:
    arguments: list[tuple[str, str]] = []
    results: list[tuple[str, str]] = []
    effects: list[str] = []
    attrs: dict[str, Any] = {}
    # HLO:
    root: str = ""


class Snapshot(Function, kw_only=True):
    """It is its own main graph, or entry computation."""

    dialect: Literal["tensorflow", "hlo"] = "tensorflow"
    module: str = ""
    functions: list[Function] = []


_DECODER = msgspec.json.Decoder(Snapshot)


def read(text: bytes) -> Snapshot:
    """Raises msgspec.DecodeError for anything else."""
    return _DECODER.decode(text)
