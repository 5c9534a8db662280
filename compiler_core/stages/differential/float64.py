"""Check results against a rerun in float64, for a fault that the reference shares.

A module's reference is compiled by the same XLA as the optimised run, and may call the same wrong kernel.
The float64 kernels are other code. To tell a fault from an ill-conditioned program, the float64 program is
also run with each value rounded to float32, which shows how far correct float32 arithmetic may stray.
"""

from compiler_core.evidence import Evidence
from compiler_core.phrases import capitalised
from compiler_core.report import Basis
from compiler_core.rules.execution import CheckEvent
from compiler_core.stages.differential import reporting, tolerance
from compiler_core.stages.differential.compare import Comparison, describe
from compiler_core.stages.differential.runner import Explanation, Key, NotRun, Perturbation, Runner

PRECISION = "float32"  # In half precision, rounding alone moves a result too far to tell.
NOT_RUN = "It did not run in float64, so a fault that both float32 runs share would not show."


def compare_with_float64(outputs: Comparison) -> None:
    runner = outputs.runner
    keys = [
        key
        for key, distance in runner.distances().items()
        # One that was put down to rounding counts too: a kernel that reads garbage looks like noise.
        if key not in outputs.undecided and key not in outputs.shape_only
        if distance["reference_dtype"] == runner.output(key).precision == PRECISION
        if not runner.output(key).may_vary
    ]
    wide = runner.against_float64() if keys else NotRun()
    if isinstance(wide, NotRun):
        if wide.failed:
            runner.context.report.notes.append(NOT_RUN)
        return
    errors = {key: tolerance.effect_of(wide.distances()[key]) for key in keys}
    suspects = [
        key
        for key in keys
        if errors[key] > tolerance.CLEAR_FAULT * outputs.tolerance(key, runner.distances()[key])
    ]
    if not suspects:
        return
    factors = {Perturbation(ulps, PRECISION): n for ulps, n in tolerance.NOISE_FACTORS.items()}
    reruns = runner.context.job.each(wide.rerun_reference, factors)
    for key in suspects:
        moved = [rerun.distances.get(key) if rerun else None for rerun in reruns]
        # Without every measure of the noise, float32's distance from float64 shows nothing.
        if all(
            found and found["error"] is not None and errors[key] > n * found["error"]
            for n, found in zip(factors.values(), moved, strict=True)
        ):
            evidence = _evidence(wide, key, errors[key])
            outputs.undecided[key] = Explanation("It differs from float64.", evidence=evidence)


def _evidence(wide: Runner, key: Key, error: float) -> Evidence:
    label = wide.output(key).label
    return reporting.evidence_at(
        wide,
        CheckEvent.WRONG_AGAINST_FLOAT64,
        key,
        f"{capitalised(label)} differs from a rerun in float64 by {error:.2g}, with the optional passes "
        f"on and off. {describe(wide.distances()[key])}",
        basis=Basis.VERIFIED,
        headline=f"XLA computes {label} wrongly in float32",
        gist="float64",
    )
