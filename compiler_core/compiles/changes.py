"""Find what differs between the compiles of one function, and decide whether they are too many."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from compiler_core import phrases
from compiler_core.compiles.records import Argument, Compile

# A healthy program compiles a function for a few cases: a last partial batch of each data set, training
# and evaluation, a first step with other types. So one cause must account for this many compiles.
MANY = 6
# Sizes that were padded to buckets are powers of two or multiples of this, and there are few of them.
BUCKET_STEP, MAX_BUCKETS, MAX_ODD_SIZES = 16, 12, 2
MAX_COMPILES = 32  # More are too many, whatever the causes.


class Kind(StrEnum):
    SIZE = "size"
    RANK = "rank"
    DTYPE = "dtype"
    WEAK_TYPE = "weak type"
    STATIC_VALUE = "static value"
    STRUCTURE = "structure"
    PLACEMENT = "placement"
    FUNCTION_OBJECT = "function object"
    CONSTANT = "constant"
    UNEXPLAINED = "unexplained"


@dataclass
class Change:
    """One thing that took several values. Arguments that changed together share a `Change`."""

    kind: Kind
    values: list[Any]  # Each once, in the order of the compiles.
    arguments: list[tuple[str, int | None]] = field(default_factory=list)  # With the dimension.

    @property
    def is_excessive(self) -> bool:
        if self.kind is Kind.SIZE and len(self.values) <= MAX_BUCKETS:
            odd = [size for size in self.values if size % BUCKET_STEP and size & (size - 1)]
            return len(self.values) >= MANY and len(odd) > MAX_ODD_SIZES
        return len(self.values) >= MANY

    @property
    def subject(self) -> str:
        names = (name if d is None else f"dimension {d} of {name}" for name, d in self.arguments)
        # It goes into advice, in which a line break could start a block of code.
        return phrases.listing((" ".join(name.split())[:120] for name in names), 3)

    def sentence(self) -> str:
        number = f"{len(self.values):,}"
        shown = phrases.listing((str(value)[:60] for value in self.values), 3)
        if self.kind is Kind.SIZE:
            if len(self.values) > 3:
                shown = f"from {min(self.values):,} to {max(self.values):,}"
            return f"The shape changed: {self.subject} had {number} sizes, {shown}."
        return _SENTENCES[self.kind].format(subject=self.subject, number=number, shown=shown)


_SENTENCES = {
    Kind.RANK: "The shape changed: {subject} had the ranks {shown}.",
    Kind.DTYPE: "The dtype changed: {subject} came as {shown}.",
    Kind.WEAK_TYPE: "The weak type changed: {subject} came both as a Python number and as an array.",
    Kind.STATIC_VALUE: "A static value changed: {subject} had {number} values, {shown}.",
    Kind.STRUCTURE: "The structure changed: {subject} came in {number} forms.",
    Kind.PLACEMENT: "The device or sharding changed: {subject} came with {number} placements.",
    Kind.FUNCTION_OBJECT: "The function object was made anew {number} times.",
    Kind.CONSTANT: "A static value or a captured constant changed: there were {number} programs for "
    "the same shapes and dtypes.",
    Kind.UNEXPLAINED: "It was compiled {number} times for the same shapes and dtypes. A static value "
    "or a weak type changed, or the function object was made anew.",
}
_PROPERTIES: dict[Kind, Callable[[Argument], Hashable]] = {
    Kind.RANK: lambda a: None if a.shape is None else len(a.shape),
    Kind.DTYPE: lambda a: a.dtype or None,
    Kind.WEAK_TYPE: lambda a: a.is_weak if a.dtype else None,
    Kind.PLACEMENT: lambda a: a.placement if a.dtype else None,
    Kind.STATIC_VALUE: lambda a: None if a.is_structure else a.value,
    Kind.STRUCTURE: lambda a: a.value if a.is_structure else None,
}


def of(compiles: Sequence[Compile]) -> list[Change]:
    """Returns what changed, the change with the most values first."""
    described = [each for each in compiles if each.arguments is not None]
    changes = [*_of_arguments(described), *_of_repeats(described)]
    layouts = {tuple(a.name for a in c.arguments or ()) for c in described if not c.is_partial}
    if len(layouts) > 1 and all(change.kind is not Kind.STRUCTURE for change in changes):
        changes.append(Change(Kind.STRUCTURE, sorted(layouts), [("the arguments", None)]))
    return sorted(changes, key=lambda change: (not change.is_excessive, -len(change.values)))


def are_too_many(compiles: Sequence[Compile], changes: Sequence[Change]) -> bool:
    has_a_cause = any(change.is_excessive for change in changes) and not compiles[0].may_be_several
    return has_a_cause or len(compiles) > MAX_COMPILES


def _of_arguments(compiles: Sequence[Compile]) -> Iterator[Change]:
    # Each series holds one property of one argument, by the number of the compile.
    series: dict[tuple[Kind, str, int | None, int], dict[int, Hashable]] = {}
    for number, each in enumerate(compiles):
        for argument in each.arguments or ():
            for kind, read in _PROPERTIES.items():
                if (value := read(argument)) is not None:
                    series.setdefault((kind, argument.name, None, 0), {})[number] = value
            for dimension, size in enumerate(shape := argument.shape or ()):
                key = Kind.SIZE, argument.name, dimension, len(shape)
                series.setdefault(key, {})[number] = size
    together: dict[Hashable, Change] = {}
    for (kind, name, axis, _), values in series.items():
        if len(distinct := list(dict.fromkeys(values.values()))) > 1:
            pattern = () if kind is Kind.WEAK_TYPE else values.items()
            change = together.setdefault((kind, *pattern), Change(kind, distinct))
            change.arguments.append((name, axis))
    yield from together.values()


def _of_repeats(compiles: Sequence[Compile]) -> Iterator[Change]:
    """Yields why a function was compiled again for arguments that it had been compiled for."""
    identities = list(dict.fromkeys(each.identity for each in compiles if each.identity))
    repeats = Counter(each.arguments for each in compiles if not each.is_partial)
    arguments, most = next(iter(repeats.most_common(1)), (None, 0))
    is_only_partial = not repeats
    if len(identities) >= MANY or (len(identities) > 1 and (most > 1 or is_only_partial)):
        yield Change(Kind.FUNCTION_OBJECT, identities)
    elif most > 1:
        bodies = list(dict.fromkeys(c.body for c in compiles if c.arguments == arguments))
        is_explained = 2 * len(bodies) > most + 1
        yield (
            Change(Kind.CONSTANT, bodies)
            if is_explained
            else Change(Kind.UNEXPLAINED, [*range(most)])
        )
