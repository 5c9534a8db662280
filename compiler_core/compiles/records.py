"""What is known of the compiles of one process, whichever source told of them."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

Size = Annotated[int, Meta(ge=0, le=1 << 48)]


class Argument(Struct, frozen=True):
    """One array that a function was compiled for, or one Python value that it was specialised on."""

    name: str
    dtype: str = ""
    shape: tuple[Size, ...] | None = None
    is_weak: bool = False
    placement: str = ""  # Its device or sharding, if it is committed to one.
    value: str | None = None
    is_structure: bool = False  # Its `value` only numbers the structures that a pytree had.


@dataclass(frozen=True)
class Program:
    """The files of a compile's graph or module, with which it can be run."""

    engine: str
    form: str
    path: Path
    values: Path | None = None


@dataclass
class Compile:
    function: str
    key: str = ""  # It tells functions of the same name apart.
    seconds: float = 0.0
    arguments: tuple[Argument, ...] | None = None  # None if they are not known.
    is_partial: bool = False  # Only the arguments that changed are known.
    source: str = ""
    definition: str = ""
    identity: int = 0  # It differs between function objects. 0 if it is not known.
    body: str = ""  # A digest of the program, if known.
    line: int = 0  # In its log.
    program: Program | None = None
    is_of_tensorflow: bool = False
    is_for_xla: bool = True  # False for a trace that only Grappler optimises.
    # Many compiles can be healthy: different functions share its name, or it is mapped over a pytree.
    may_be_several: bool = False
    is_partly_seen: bool = False  # See `report.Compiles`.


class Origin(StrEnum):
    """Where a history was read from. The members are in descending order of detail."""

    CAPTURE = "capture"
    LOG = "log"
    DUMP = "dump"


@dataclass
class History:
    """The compiles of one process, in their order."""

    origin: Origin
    process: str = ""
    compiles: list[Compile] = field(default_factory=list)
    # JAX compiles each op that runs outside jit. Those are only counted.
    eager_count: int = 0
    eager_seconds: float = 0.0
    log: str = ""  # The name of the log that it was read from.

    def by_function(self) -> list[list[Compile]]:
        grouped: dict[tuple[str, str], list[Compile]] = {}
        for each in self.compiles:
            grouped.setdefault((each.function, each.key), []).append(each)
        return list(grouped.values())
