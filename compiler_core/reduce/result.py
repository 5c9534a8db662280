"""What a reduction gives. The JSON form is a contract: add fields, never change them."""

from dataclasses import dataclass

from msgspec import Struct, json

from compiler_core.report import Report


class Kept(Struct):
    """A value of the upload that is still in the result."""

    node: str
    what: str
    shown: str
    is_needed: bool  # If not, time ran out before that was tried.


class Reduction(Struct, kw_only=True):
    nodes_before: int
    nodes_after: int
    is_minimal: bool  # No move was left to try.
    file_name: str
    check_command: str
    kept: list[Kept]
    script_reproduces: bool
    # These stay with the user.
    layer: str
    names: dict[str, str]
    seconds: float = 0.0

    def names_file(self) -> bytes:
        return json.format(json.encode({"layer": self.layer, "names": self.names}))


@dataclass
class Reduced:
    reduction: Reduction
    report: Report  # Of the result.
    bundle: dict[str, bytes]  # All that is meant to be shared, by file name.

    @property
    def graph(self) -> bytes:
        return self.bundle[self.reduction.file_name]
