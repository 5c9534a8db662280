"""A run's passes in chains: each chain works on one graph, and each pass takes it from the last."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from compiler_core.report import PassOutcome, PassStatus

QUIET = (PassStatus.UNCHANGED, PassStatus.SKIPPED)


@dataclass(eq=False)
class Step:
    position: int
    outcome: PassOutcome
    chain: "Chain"
    before: str  # The snapshot that it was given, if that is known.
    has_inner: bool = False  # It is a pipeline of the passes that follow it.

    @property
    def growth(self) -> int:
        return self.outcome.nodes_after - self.outcome.nodes_before

    @property
    def is_quiet(self) -> bool:
        return self.outcome.status in QUIET and not self.outcome.severity


class Fold(NamedTuple):
    """Passes in a row that did nothing."""

    steps: list[Step]

    @property
    def chain(self) -> "Chain":
        return self.steps[0].chain

    @property
    def seconds(self) -> float:
        return sum(step.outcome.seconds for step in self.steps if not step.has_inner)

    @property
    def depth(self) -> int:
        return min(step.outcome.depth for step in self.steps)


@dataclass(eq=False)
class Chain:
    steps: list[Step] = field(default_factory=list)

    @property
    def first(self) -> PassOutcome:
        return self.steps[0].outcome

    @property
    def nodes_after(self) -> int:
        return self.steps[-1].outcome.nodes_after

    @cached_property
    def seconds(self) -> float:
        return sum(step.outcome.seconds for step in self.steps if not step.outcome.depth)

    @cached_property
    def longest(self) -> float:
        return max(step.outcome.seconds for step in self.steps)

    @cached_property
    def widest(self) -> int:
        return max(abs(step.growth) for step in self.steps)

    @property
    def rewrites(self) -> list[Step]:
        """The innermost passes that left a new graph."""
        return [step for step in self.steps if step.outcome.snapshot and not step.has_inner]

    @property
    def last_snapshot(self) -> Step | None:
        return self.rewrites[-1] if self.rewrites else None


def chains(passes: Iterable[tuple[int, PassOutcome]]) -> list[Chain]:
    """Functions are optimised on several threads at once, so a chain's passes need not be adjacent."""
    found: list[Chain] = []
    current: dict[tuple[str, ...], Chain] = {}
    for position, p in passes:
        key = p.module, p.engine, p.route, p.device, p.target, p.item
        if key not in current or _starts_again(current[key], p):
            found.append(Chain())
            current[key] = found[-1]
        chain = current[key]
        if chain.steps and p.depth > chain.steps[-1].outcome.depth:
            chain.steps[-1].has_inner = True
        chain.steps.append(Step(position, p, chain, p.snapshot_before))
    for chain in found:
        _infer_inputs(chain)
    return found


def _starts_again(chain: Chain, p: PassOutcome) -> bool:
    """Grappler runs on one item again for another set of fetches. Only TFG runs twice in an iteration."""
    if p.engine != "grappler" or p.route or p.name == "tfg_optimizer":
        return False
    earlier = (step.outcome for step in chain.steps)
    return any(
        e.iteration > p.iteration or (e.iteration, e.name) == (p.iteration, p.name) for e in earlier
    )


def _infer_inputs(chain: Chain) -> None:
    """Only a pass that changed the graph or failed stores what it was given, and in old runs none does."""
    latest = ""
    for step in chain.steps:
        step.before = step.before or latest
        if step.has_inner or step.outcome.status is not PassStatus.CHANGED:
            latest = step.before
        else:
            latest = step.outcome.snapshot


def entries(chain: Chain, wanted: Callable[[Step], bool], fold: bool) -> Iterator[Step | Fold]:
    for is_folded, group in groupby(filter(wanted, chain.steps), lambda s: fold and s.is_quiet):
        steps = list(group)
        yield from [Fold(steps)] if is_folded and len(steps) > 1 else steps
