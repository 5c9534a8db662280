"""Test whether padding changes a function's results, from two of its compiles at different sizes."""

import shutil
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

from compiler_core.compiles.changes import Change
from compiler_core.compiles.records import Compile
from compiler_core.engines.protocol import PaddingEffect
from compiler_core.errors import RefusedInput
from compiler_core.report import Padding
from compiler_core.stages.backends import BACKENDS
from compiler_core.stages.context import LEAST_SECONDS, Twins
from compiler_core.stages.differential import tolerance
from compiler_core.stages.models import ModelChecks

MAX_SECONDS, MAX_CANDIDATES = 120, 8
UNTESTED = "Whether padding changes its results was not tested"


def run(
    checks: ModelChecks, compiles: Sequence[Compile], changes: Sequence[Change]
) -> tuple[Padding, str]:
    """Returns what padding the dimensions of `changes` does, and a sentence on how that was shown."""
    varying = {place for change in changes for place in change.arguments}
    runnable = [each for each in compiles if each.program][:MAX_CANDIDATES]
    pairs = ((a, b, _grown(a, b, varying)) for a, b in permutations(runnable, 2))
    # The real values of the smaller one are best, and then the most padding.
    ranked = sorted((pair for pair in pairs if pair[2]), key=_rank)
    if not ranked:
        return Padding.NOT_TESTED, f"{UNTESTED}, since that needs its program at two sizes."
    if checks.seconds_left < LEAST_SECONDS:
        return Padding.NOT_TESTED, f"{UNTESTED}, since the time limit was reached."
    small, large, sizes = ranked[0]
    checks.progress("pad", f"Testing what padding does to {small.function}")
    return _conclusion(_measure(checks, small, large), sizes)


def _rank(pair: tuple[Compile, Compile, list[tuple[int, int]]]) -> tuple[bool, float]:
    small, _, sizes = pair
    return not (small.program and small.program.values), min(a / b for a, b in sizes)


def _grown(
    small: Compile, large: Compile, varying: set[tuple[str, int | None]]
) -> list[tuple[int, int]]:
    """Returns the sizes that grow, or [] unless `large` differs only by larger varying dimensions."""
    if (small.identity, len(small.arguments or ())) != (large.identity, len(large.arguments or ())):
        return []
    sizes = []
    for a, b in zip(small.arguments or (), large.arguments or (), strict=True):
        if (a.name, a.dtype, a.value, len(a.shape or ())) != (
            b.name,
            b.dtype,
            b.value,
            len(b.shape or ()),
        ):
            return []
        for axis, (size, larger) in enumerate(zip(a.shape or (), b.shape or (), strict=True)):
            if size != larger and not (0 < size < larger and (a.name, axis) in varying):
                return []
            sizes += [(size, larger)] * (size != larger)
    return list(dict.fromkeys(sizes))


def _measure(checks: ModelChecks, small: Compile, large: Compile) -> PaddingEffect | None:
    assert small.program
    assert large.program
    pairs = zip(small.arguments or (), large.arguments or (), strict=True)
    backend = next(each for each in BACKENDS if each.name == small.program.engine)
    with checks.engines.folder() as folder:

        def copied(path: Path | None, name: str) -> str:
            return Path(shutil.copyfile(path, folder / name)).name if path else ""

        twins = Twins(
            small.program.form,
            copied(small.program.path, "small"),
            copied(large.program.path, "large"),
            copied(small.program.values, "values.npz"),
            [(list(a.shape or ()), list(b.shape or ())) for a, b in pairs if a.shape != b.shape],
        )
        try:
            context = checks.further_context(backend, folder, min(checks.seconds_left, MAX_SECONDS))
            return backend.measure_padding(context, twins)
        except RefusedInput:
            return None


def _conclusion(effect: PaddingEffect | None, sizes: list[tuple[int, int]]) -> tuple[Padding, str]:
    if effect and effect["is_random"]:
        return (
            Padding.NOT_TESTED,
            f"{UNTESTED}, since it uses random numbers, or an op with several right answers.",
        )
    if not effect or not any(distance["compared"] for distance in effect["distances"]):
        return Padding.NOT_TESTED, f"{UNTESTED}, since it could not be run here at both sizes."
    tried = f"Padding with zeros from {sizes[0][0]:,} to {sizes[0][1]:,}"
    allowed = tolerance.TOLERANCES[effect["precision"]]
    comparable = [each for each in effect["distances"] if each["shape"] == each["reference_shape"]]
    for each in comparable:
        if tolerance.exceeds(each, allowed * tolerance.is_inexact(each["dtype"])):
            return Padding.CHANGES_RESULTS, f"{tried} changed {each['name']}: {each['example']}."
    if other := next((each for each in effect["distances"] if each not in comparable), None):
        return (
            Padding.NOT_TESTED,
            f"{tried} gave {other['name']} a shape that could not be compared.",
        )
    return Padding.KEEPS_RESULTS, f"{tried} left its results as they were, on the values tried."
