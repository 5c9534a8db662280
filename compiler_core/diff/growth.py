"""The measures that a budget can limit, and the words for how one changed between two runs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from compiler_core import compile_time, phrases
from compiler_core.limits import MIB
from compiler_core.options import COMPILE_TIME
from compiler_core.report import EAGER_OPS, BufferGroup, Memory, Report

LARGE_RATIO = 1.25
LISTED = 3
_PRODUCT = re.compile(r"^dot$|^convolution$|MatMul|Einsum|Conv\d")


@dataclass(frozen=True)
class Quantity:
    label: str
    unit: str  # As `phrases.measure` takes it.
    read: Callable[[Report], float | None]  # None if the run did not measure it.
    # Given the run with less and the one with more, says what makes up the difference.
    explain: Callable[[Report, Report], str]
    min_large_change: float  # A change must be this much to count as large.

    @property
    def noun(self) -> str:
        """Returns the label as a heading has it."""
        return phrases.capitalised(self.label.removeprefix("The "))


def _peak(report: Report) -> Memory | None:
    found = [*(m.memory for m in report.modules), *(c.cluster_memory for c in report.costs)]
    return max(filter(None, found), key=lambda memory: memory.peak_bytes, default=None)


def _peak_bytes(report: Report) -> float | None:
    return memory.peak_bytes if (memory := _peak(report)) else None


def _flops(report: Report) -> float | None:
    found = [*(m.flops for m in report.modules), *(c.cluster_flops for c in report.costs)]
    return sum(filter(None, found)) if any(each is not None for each in found) else None


def _ops(report: Report) -> Counter[str]:
    return sum((Counter(cost.ops) for cost in report.costs), Counter())


def _instructions(report: Report) -> float | None:
    """Counts instructions or nodes. A graph's stored `nodes` may leave out those in functions."""
    return (report.graph.nodes if report.has_only_xla_modules else _ops(report).total()) or None


def _compiles(report: Report) -> Counter[str]:
    counts = Counter[str]()
    for row in report.compiles:
        counts[row.function] += row.count * (row.function != EAGER_OPS)
    return counts


def _collective_bytes(report: Report) -> float | None:
    is_compiled = any(module.optimised_snapshot for module in report.modules)
    return sum(row.bytes for row in report.collectives) if is_compiled else None


def compile_range(report: Report) -> tuple[float, float] | None:
    """Returns the least and the most CPU time of the timed compiles, if every model has several."""
    samples = [cost.compile_samples for cost in report.costs]
    if not samples or min(map(len, samples)) < 2:
        return None
    return sum(map(min, samples)), sum(map(max, samples))


def _groups(report: Report) -> dict[str, BufferGroup]:
    memory = _peak(report)
    return {group.shape: group for group in memory.by_shape} if memory else {}


def _buffers(less: Report, more: Report) -> str:
    before, after = _groups(less), _groups(more)

    def extra(group: BufferGroup) -> int:
        return group.bytes - (before[group.shape].bytes if group.shape in before else 0)

    def described(group: BufferGroup) -> str:
        old = before[group.shape].count if group.shape in before else 0
        place = ", ".join(filter(None, (group.origin, PurePosixPath(group.source).name)))
        counts = f"{group.count:,} of them against {old:,}, a difference of " * bool(before)
        return f"{group.shape} ({counts}{phrases.size(extra(group))}, made by {place})"

    grown = sorted((g for g in after.values() if extra(g) > 0), key=extra, reverse=True)
    notable = [group for group in grown[:LISTED] if 10 * extra(group) >= extra(grown[0])]
    return f"the buffers {phrases.listing(map(described, notable))}" if notable else ""


def _more_of(less: Counter[str], more: Counter[str]) -> str:
    grown = (more - less).most_common(LISTED) if less else []
    return phrases.listing(f"{name} ({more[name]:,} against {less[name]:,})" for name, _ in grown)


def _collectives(less: Report, more: Report) -> str:
    def sent(report: Report, op: str) -> int:
        return sum(row.bytes for row in report.collectives if row.op == op)

    grown = (row for row in more.collectives if sent(more, row.op) > sent(less, row.op))
    largest = sorted(grown, key=lambda row: -row.bytes)[:LISTED]
    return phrases.listing(
        f"{row.op} ({phrases.size(row.bytes)}{f', from {row.source}' * bool(row.source)})"
        for row in largest
    )


def _passes(less: Report, more: Report) -> str:
    seconds = compile_time.by_pass(more.passes, more.device, more.compile_seconds or 0)
    return next(iter(seconds), "")


def _more_ops(less: Report, more: Report) -> str:
    return _more_of(_ops(less), _ops(more))


def _more_products(less: Report, more: Report) -> str:
    """Lists the matrix products and convolutions that grew in number. Other ops take few FLOPs."""
    before, after = _ops(less), _ops(more)
    return _more_of(before, Counter({op: n for op, n in after.items() if _PRODUCT.search(op)}))


# The keys are those of `options.BUDGETS`.
QUANTITIES = {
    "memory": Quantity("Peak memory", "bytes", _peak_bytes, _buffers, MIB),
    "flops": Quantity("Arithmetic", "flops", _flops, _more_products, 1e6),
    "instructions": Quantity("The instruction count", "count", _instructions, _more_ops, 100),
    "compiles": Quantity(
        "The compile count",
        "count",
        lambda report: _compiles(report).total() if report.compiles else None,
        lambda less, more: _more_of(_compiles(less), _compiles(more)),
        3,
    ),
    "collective-bytes": Quantity(
        "Collective traffic", "bytes", _collective_bytes, _collectives, 64 << 10
    ),
    # One timing is too noisy for the diff's headline.
    COMPILE_TIME: Quantity(
        "Compile time", "seconds", lambda r: (s := compile_range(r)) and s[0], _passes, float("inf")
    ),
}


def measures(report: Report) -> dict[str, float]:
    """Returns the measures that the run took."""
    values = {name: quantity.read(report) for name, quantity in QUANTITIES.items()}
    return {name: value for name, value in values.items() if value is not None}


def change(quantity: Quantity, before: float, after: float) -> str:
    """Returns a clause such as "Peak memory grew from 1 MiB to 3 MiB (+200%)"."""
    old, new = (phrases.measure(value, quantity.unit) for value in (before, after))
    if before == after:
        return f"{quantity.label} stayed at {new}"
    share = f" ({after / before - 1:+,.0%})" if before else ""
    return f"{quantity.label} {'grew' if after > before else 'fell'} from {old} to {new}{share}"


def cause(quantity: Quantity, less: Report, more: Report) -> str:
    """Returns a sentence on what makes up the difference, or "" if that is not known."""
    said = quantity.explain(less, more)
    return said and f"Most of it is in {said}."


def large_changes(old: Report, new: Report) -> Iterator[tuple[str, str]]:
    """Yields the name of each measure that changed much, with the sentences that say how."""
    for name, quantity in QUANTITIES.items():
        before, after = quantity.read(old), quantity.read(new)
        if before is None or after is None:
            continue
        low, high = sorted((before, after))
        if high >= LARGE_RATIO * low and high - low >= quantity.min_large_change:
            why = cause(quantity, *((old, new) if after > before else (new, old)))
            yield name, f"{change(quantity, before, after)}. {why}".rstrip()
