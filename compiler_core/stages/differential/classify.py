"""Tell wrong results from differences that have another cause.

A distance over the tolerance is not yet a wrong result. It may come from random ops, from TF32, from a
program so ill-conditioned that rounding moves it as far, or from inputs outside a function's domain.
Each of these is tested with further runs.
"""

from compiler_core import phrases
from compiler_core.stages.differential import explanations, tolerance
from compiler_core.stages.differential.compare import Comparison
from compiler_core.stages.differential.noise import measure_noise, why_not_repeated
from compiler_core.stages.differential.runner import NotRun, Perturbation, Runner
from compiler_core.stages.differential.tolerance import error_of


def classify(runner: Runner) -> Comparison:
    """Compares a runner's outputs. Whatever is still in `Comparison.wrong` afterwards is a fault.

    The result has another runner if both runs had to be made again, with fixed random ops or no TF32.
    """
    comparison = _without_tf32(_with_fixed_random_ops(Comparison(runner)))
    measure_noise(comparison)
    _set_aside_undefined_arithmetic(comparison)
    _check_lost_nans(comparison)
    if wrong := set(comparison.wrong()):
        for key, why in comparison.runner.explain(wrong, comparison.matches_without).items():
            if not why.is_conclusive:
                comparison.undecided[key] = why
            elif key not in comparison.lost_nans:
                comparison.shape_only[key] = why.text
    return comparison


def _with_fixed_random_ops(comparison: Comparison) -> Comparison:
    runner = comparison.runner
    random = {key: ops for key in comparison.wrong() if (ops := runner.output(key).random_ops)}
    if not random or runner.variant["fixed_random"]:
        return comparison
    fixed = runner.with_variant(runner.variant | {"fixed_random": True}, set(runner.distances()))
    if not isinstance(fixed, NotRun):
        return Comparison(fixed)
    for key, ops in random.items():
        comparison.shape_only[key] = f"It depends on {phrases.listing(ops)}, which is random."
    return comparison


def _without_tf32(comparison: Comparison) -> Comparison:
    """Two GPU kernels may round a product to TF32 at different places, and both be right."""
    runner, suspects = comparison.runner, comparison.wrong()
    if not suspects or runner.context.options.device != "gpu" or runner.variant["without_tf32"]:
        return comparison
    rerun = runner.with_variant(runner.variant | {"without_tf32": True}, set(runner.distances()))
    if isinstance(rerun, NotRun):
        comparison.undecided.update(dict.fromkeys(suspects, explanations.TF32_RUNS_FAILED))
        return comparison
    exact = Comparison(rerun, shape_only=comparison.shape_only)
    # TF32 also decides the layout, so a fault can go away with it.
    for key in suspects.keys() - exact.wrong().keys():
        is_inexact = tolerance.is_inexact(suspects[key]["reference_dtype"])
        if is_inexact and error_of(suspects[key]) > tolerance.MOST_FROM_TF32:
            exact.undecided[key] = explanations.ONLY_WITH_TF32
    return exact


def _set_aside_undefined_arithmetic(comparison: Comparison) -> None:
    """Leaves undecided the outputs that depend on a NaN. Kernels disagree on one in a maximum or a cast."""
    wrong = comparison.wrong()
    rerun = comparison.runner.rerun_reference(Perturbation(defined="NaNs")) if wrong else None
    defined = rerun.distances if rerun else {}
    for key in filter(defined.__contains__, wrong):
        if tolerance.exceeds(defined[key], comparison.tolerance(key, defined[key])):
            comparison.undecided[key] = explanations.UNDEFINED_ARITHMETIC


def _check_lost_nans(comparison: Comparison) -> None:
    """Judges the outputs that have another value where the reference has a NaN or an infinity.

    That is a hazard if an op made the reference's value, and wrong if none did, as with a NaN in the
    inputs. It does not count in logits, which the user never sees.
    """
    runner = comparison.runner
    judged = {*comparison.wrong(), *comparison.undecided, *comparison.shape_only}
    lost = [
        k for k, found in runner.distances().items() if found["made_finite"] and k not in judged
    ]
    if not lost or runner.variant["logits"]:
        return
    repeat, with_defined_ops = runner.context.job.each(
        runner.rerun_reference, [Perturbation(), Perturbation(defined="infinities too")]
    )
    defined = with_defined_ops.distances if with_defined_ops else {}
    comparison.lost_nans.update(lost)
    for key in lost:
        output = runner.output(key)
        is_narrow = output.precision not in ("float32", "float64")
        allowed = comparison.tolerance(key, runner.distances()[key])
        # A kernel that reads stray memory finds NaNs there too.
        if repeat and why_not_repeated(runner, key, repeat, allowed) == explanations.NOT_REPEATABLE:
            comparison.undecided[key] = explanations.NOT_REPEATABLE
        # Half precision overflows on generated inputs of any kind.
        elif key not in defined or (is_narrow and not output.has_user_inputs):
            comparison.undecided[key] = explanations.REFERENCE_NOT_FINITE
        elif is_narrow or defined[key]["made_finite"]:
            comparison.undecided[key] = explanations.NAN_HIDDEN
