"""Measure how far rounding alone moves a result, with perturbed reruns of the reference."""

from compiler_core.engines.protocol import Distance
from compiler_core.stages.differential import explanations, tolerance
from compiler_core.stages.differential.compare import Comparison
from compiler_core.stages.differential.runner import (
    Explanation,
    Key,
    Measurement,
    Perturbation,
    Runner,
)
from compiler_core.stages.differential.tolerance import effect_of, error_of


def measure_noise(comparison: Comparison) -> None:
    """Measures the noise of each output that differs.

    Each precision has runs of its own, as a half-precision ULP would excuse nearly anything in float32.
    """
    by_precision: dict[str, list[Key]] = {}
    for key in comparison.wrong():
        by_precision.setdefault(comparison.runner.output(key).precision, []).append(key)
    for precision, suspects in by_precision.items():
        _measure(comparison, suspects, precision)


def _measure(comparison: Comparison, suspects: list[Key], precision: str) -> None:
    runner = comparison.runner
    factors = {Perturbation(ulps, precision): n for ulps, n in tolerance.NOISE_FACTORS.items()}
    factors[Perturbation(0, precision, in_float64=True)] = tolerance.FLOAT64_FACTOR
    reruns = runner.context.job.each(runner.rerun_reference, factors)
    unperturbed, *perturbed, in_float64 = reruns
    if not all(rerun and rerun.outcome.finished for rerun in (unperturbed, *perturbed)):
        comparison.undecided.update(dict.fromkeys(suspects, explanations.NOISE_RUNS_FAILED))
        return
    assert unperturbed
    for key in suspects:
        moved = [
            (factor, rerun.distances[key])
            for factor, rerun in zip(factors.values(), reruns, strict=True)
            if rerun and key in rerun.distances
        ]
        comparison.noise[key] = max((n * effect_of(found) for n, found in moved), default=0)
        comparison.element_noise[key] = max((n * d["element_error"] for n, d in moved), default=0)
        distance = runner.distances()[key]
        allowed = comparison.tolerance(key, distance)
        if why := why_not_repeated(runner, key, unperturbed, allowed):
            comparison.undecided[key] = why
        elif not comparison.wrong({key: distance}):
            continue
        elif _is_void(comparison, key, [found for _, found in moved[1:]]):
            _set_aside_as_void(comparison, key)
        elif in_float64 and key not in in_float64.distances and _is_close(distance, allowed):
            comparison.undecided[key] = explanations.NO_FLOAT64_RERUN


def why_not_repeated(
    runner: Runner, key: Key, repeat: Measurement, allowed: float
) -> Explanation | None:
    """Returns None if a second, unchanged run of the reference gave the same output."""
    if key not in repeat.distances:
        return explanations.NOISE_RUNS_FAILED
    found = repeat.distances[key]
    if not (found["made_finite"] or tolerance.exceeds(found, allowed)):
        return None
    # A GPU adds with atomics, in any order.
    may_vary = runner.output(key).may_vary or runner.context.options.device == "gpu"
    is_clear = found["made_finite"] or tolerance.exceeds(found, tolerance.CLEAR_FAULT * allowed)
    return explanations.NOT_REPEATABLE if is_clear and not may_vary else explanations.MAY_VARY


def _is_void(comparison: Comparison, key: Key, moved: list[Distance]) -> bool:
    """True if the difference lies only where the perturbations leave a function's domain.

    That voids those elements, and the others still count. New NaNs in an output on the user's own inputs
    are a fault, however near the domain's edge those inputs lie.
    """
    runner = comparison.runner
    distance = runner.distances()[key]
    if not distance["made_non_finite"]:
        return all(0 < found["compared"] == found["made_non_finite"] for found in moved)
    if runner.output(key).has_user_inputs and not runner.variant["logits"]:
        return False
    others_differ = comparison.wrong({key: distance | {"error": distance["finite_error"]}})
    return not others_differ and any(found["made_non_finite"] for found in moved)


def _set_aside_as_void(comparison: Comparison, key: Key) -> None:
    # The output that the user gets has matched, with or without such a NaN in its logits.
    if comparison.runner.variant["logits"]:
        comparison.shape_only[key] = explanations.NANS_FROM_ROUNDING.text
    else:
        comparison.undecided[key] = explanations.NANS_FROM_ROUNDING


def _is_close(distance: Distance, allowed: float) -> bool:
    """True if the order of a long sum could explain the distance, as only a float64 rerun would show."""
    doubt = tolerance.DOUBT_WITHOUT_FLOAT64 * allowed
    if error_of(distance) > allowed:
        return error_of(distance) < doubt
    return not tolerance.exceeds(distance, doubt)
