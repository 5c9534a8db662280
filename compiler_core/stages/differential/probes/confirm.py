"""Decide whether a probe's symptom is a fault, with runs of that probe alone."""

from dataclasses import dataclass, replace

from compiler_core.engines.protocol import MAGNITUDES
from compiler_core.report import ProbeStatus
from compiler_core.stages.differential import explanations, locate
from compiler_core.stages.differential.classify import classify
from compiler_core.stages.differential.compare import Comparison
from compiler_core.stages.differential.probes import screen
from compiler_core.stages.differential.probes.screen import Screened, Symptom
from compiler_core.stages.differential.runner import Key, NotRun

NEAR_THE_LIMITS = "The runs differ, but no rewrite was shown to hide an overflow or an underflow."
ROUNDING = "They differ only by rounding."
NOT_REPEATED = "It did not happen again."
ONLY_AFTER_A_NAN = (
    "The runs differ only in what an op does with a NaN or an infinity that both made. "
    "--special-values checks that."
)
# The reference has a NaN or an infinity, in the result or on the way to it.
NOT_FINITE = (
    explanations.NAN_HIDDEN,
    explanations.REFERENCE_NOT_FINITE,
    explanations.UNDEFINED_ARITHMETIC,
)


@dataclass(frozen=True)
class Fault:
    screened: Screened
    # For results that differ, the probe's own comparison and the first of them:
    difference: tuple[Comparison, Key] | None = None


def confirm(outputs: Comparison, screened: Screened) -> Fault | Screened:
    """Returns the fault, or the probe with the reason why it shows none."""
    if screened.symptom is not Symptom.RESULTS_DIFFER:
        if any(map(screened.is_like, screen.run(outputs, [screened.probe]))):
            return Fault(screened)
        return replace(screened, status=ProbeStatus.UNDECIDED, note=NOT_REPEATED)
    runner = outputs.runner.with_probe(screened.probe, set(screened.suspects))
    if isinstance(runner, NotRun):
        return replace(screened, note="The runs differ, and those to confirm it did not finish.")
    comparison = classify(runner)
    clear = [
        key
        for key, found in comparison.runner.distances().items()
        if screen.is_clear(comparison, key, found)
    ]
    wrong, unsure = comparison.wrong(), [key for key in clear if key in comparison.undecided]
    not_finite = [key for key in unsure if comparison.undecided[key] in NOT_FINITE]
    faulty = [key for key in clear if key in wrong or _has_new_nans(comparison, key)]
    if not faulty and not_finite and _is_its_own_fault(screened, comparison, not_finite[0]):
        faulty = not_finite
    if faulty and _is_a_fused_multiply_add(screened, comparison, faulty[0]):
        return replace(screened, status=ProbeStatus.MATCH, note=ROUNDING)
    if faulty and not _counts_near_the_limits(screened, comparison, faulty[0]):
        return replace(screened, note=NEAR_THE_LIMITS)
    if faulty:
        return Fault(screened, (comparison, faulty[0]))
    if unsure:
        return replace(
            screened, note=ONLY_AFTER_A_NAN if not_finite else comparison.undecided[unsure[0]].text
        )
    if excused := [key for key in clear if key in comparison.shape_only]:
        return replace(screened, note=comparison.shape_only[excused[0]])
    return replace(screened, status=ProbeStatus.MATCH, note=ROUNDING)


def _has_new_nans(comparison: Comparison, key: Key) -> bool:
    """True if rounding takes the optimised run out of a domain. A probe lies at that edge on purpose."""
    is_void = comparison.undecided.get(key) == explanations.NANS_FROM_ROUNDING
    return is_void and bool(comparison.runner.distances()[key]["made_non_finite"])


def _is_a_fused_multiply_add(screened: Screened, comparison: Comparison, key: Key) -> bool:
    """From 1e9 on, the rounding error that it keeps of x * c - max(x * c) overflows any softmax."""
    is_extreme = screened.probe["values"] in ("huge values", "near overflow")
    return is_extreme and comparison.matches_without(comparison.runner.passes().fusing, key)


def _counts_near_the_limits(screened: Screened, comparison: Comparison, key: Key) -> bool:
    """Healthy code fails there in many ways. XLA's rsqrt of an infinity is NaN, in any layer norm."""
    if screened.probe["values"] not in ("near overflow", "near underflow"):
        return True
    runner = comparison.runner
    has_new_nans = runner.distances()[key]["made_non_finite"]
    return not has_new_nans and comparison.matches_without(runner.passes().algebraic, key)


def _is_its_own_fault(screened: Screened, comparison: Comparison, key: Key) -> bool:
    """False if the runs part only because two kernels treat a non-finite operand differently.

    They do at the ReLU or the maximum of many healthy models, once a value overflows or a layer spreads a
    NaN. A rewrite that removes the op which made the value is a fault of another kind, though the runs
    then part at a later op too.
    """
    probe = screened.probe
    if screened.is_special or not (probe["meets_products"] or probe["values"] in MAGNITUDES):
        return True
    if comparison.matches_without(comparison.runner.passes().algebraic, key):
        return True
    return locate.parts_on_finite_operands(comparison, key)
