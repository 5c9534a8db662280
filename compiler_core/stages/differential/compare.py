"""The comparison of an optimised run with the reference, output by output."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from compiler_core import phrases
from compiler_core.engines.protocol import Distance
from compiler_core.phrases import capitalised
from compiler_core.report import AGAINST_THE_CPU, OutputCheck, OutputStatus
from compiler_core.stages.differential import tolerance
from compiler_core.stages.differential.runner import Explanation, Key, Measurement, Runner


@dataclass
class Comparison:
    """A runner's distances, with what `classify` has found out about those that are too large."""

    runner: Runner
    noise: dict[Key, float] = field(default_factory=dict)  # What rounding was measured to explain.
    shape_only: dict[Key, str] = field(default_factory=dict)  # Why its values may rightly differ.
    # Differences that are not called wrong results: undecided, or with a rule of their own.
    undecided: dict[Key, Explanation] = field(default_factory=dict)
    lost_nans: set[Key] = field(default_factory=set)  # Its NaNs or infinities must be kept.
    element_noise: dict[Key, float] = field(default_factory=dict)  # As `noise`, for one element.
    _reruns: dict[tuple[str, ...], Measurement] = field(default_factory=dict)

    def tolerance(self, key: Key, distance: Distance) -> float:
        runner = self.runner
        return tolerance.allowed(
            runner.output(key),
            distance["reference_dtype"],
            on_a_gpu=runner.context.options.device == "gpu",
            without_tf32=runner.variant["without_tf32"],
            is_across_devices=runner.is_across_devices,
        )

    def wrong(self, distances: Mapping[Key, Distance] | None = None) -> dict[Key, Distance]:
        """Returns the outputs that differ with no explanation, in the optimised run or in another."""
        measured = self.runner.distances() if distances is None else distances
        return {
            key: distance
            for key, distance in measured.items()
            if key not in self.undecided and self._differs(key, distance)
        }

    def of_trials(self, trials: Collection[int]) -> "Comparison":
        """Returns the comparison for reruns that need only these trials."""
        runner = self.runner.of_trials(trials)
        return self if runner is self.runner else replace(self, runner=runner, _reruns={})

    def rerun_without(self, disabled: Sequence[str]) -> Measurement:
        """Runs the optimised program without these passes. Each set of passes is run only once."""
        names = tuple(disabled)
        if names not in self._reruns:
            self._reruns[names] = self.runner.rerun_optimised(names)
        return self._reruns[names]

    def matches_in(self, rerun: Measurement, key: Key) -> bool:
        return key in rerun.distances and not self._differs(key, rerun.distances[key])

    def matches_without(self, disabled: Sequence[str], key: Key) -> bool:
        return self.matches_in(self.rerun_without(disabled), key)

    def is_right_in(self, rerun: Measurement, trials: Collection[int]) -> bool:
        """True if the rerun completed these trials, and gave results of which none is wrong."""
        has_results = rerun.distances and rerun.completed.issuperset(trials)
        return bool(has_results) and not self.wrong(rerun.distances)

    def output_checks(self) -> dict[Key, OutputCheck]:
        """Returns the report's row for each output."""
        return {key: self._row(key, found) for key, found in self.runner.distances().items()}

    def _differs(self, key: Key, distance: Distance) -> bool:
        if key in self.shape_only:
            same_rank = len(distance["shape"]) == len(distance["reference_shape"])
            return not same_rank or distance["dtype"] != distance["reference_dtype"]
        if key in self.lost_nans and distance["made_finite"]:
            return True
        noise = self.noise.get(key, 0.0), self.element_noise.get(key, 0.0)
        return tolerance.exceeds(distance, self.tolerance(key, distance), *noise)

    def _row(self, key: Key, distance: Distance) -> OutputCheck:
        status, note = self._status(key, distance)
        return OutputCheck(
            name=key.name,
            kind=self._kind(key),
            dtype=distance["reference_dtype"],
            shape=distance["reference_shape"],
            status=status,
            error=distance["error"],
            tolerance=self.tolerance(key, distance),
            note=note,
            not_finite=math.prod(distance["reference_shape"]) - distance["compared"],
        )

    def _kind(self, key: Key) -> str:
        if self.runner.is_across_devices:
            return AGAINST_THE_CPU
        if key.is_variable:
            return "variable"
        return "logits" if self.runner.variant["logits"] else "output"

    def _status(self, key: Key, distance: Distance) -> tuple[OutputStatus, str]:
        variant, size = self.runner.variant, math.prod(distance["reference_shape"])
        if key in self.undecided and not self._differs(key, distance):
            return OutputStatus.DIFFERS, self.undecided[key].text
        if self._differs(key, distance):
            return OutputStatus.DIFFERS, describe(distance)
        if key in self.shape_only:
            note = self.shape_only[key]
            if distance["shape"] != distance["reference_shape"]:
                note += f" {describe(distance)} That may have the same cause."
            return OutputStatus.SHAPE_ONLY, note
        if tolerance.exceeds(distance, self.tolerance(key, distance)):
            return OutputStatus.SHAPE_ONLY, "Within the measured rounding noise."
        if size and not distance["compared"]:
            return OutputStatus.SHAPE_ONLY, "All NaN or infinite without optimisation."
        if left_out := size - distance["compared"]:
            note = f"{left_out:,} of {size:,} values are not finite without optimisation."
            return OutputStatus.MATCH, note
        if variant["fixed_random"] and self.runner.output(key).random_ops:
            return OutputStatus.MATCH, "Random ops drew the same fixed numbers on both sides."
        return OutputStatus.MATCH, "With TF32 off." if variant["without_tf32"] else ""


def describe(distance: Distance) -> str:
    """Returns a sentence on how an output differs: its type, its shape, or its worst element."""
    if distance["dtype"] != distance["reference_dtype"]:
        return f"It is {distance['dtype']}, not {distance['reference_dtype']}."
    if distance["shape"] != distance["reference_shape"]:
        shapes = map(phrases.shape, (distance["shape"], distance["reference_shape"]))
        return "Its shape is {}, not {}.".format(*shapes)
    return f"{capitalised(distance['example'])}." if distance["example"] else ""
