"""Turn a classified comparison into evidence, with the faulty pass of each wrong result."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

from compiler_core import phrases
from compiler_core.engines.protocol import Distance
from compiler_core.evidence import AnyEvent, Evidence
from compiler_core.phrases import capitalised
from compiler_core.report import Basis
from compiler_core.rules.execution import CheckEvent
from compiler_core.stages.differential import bisect, locate
from compiler_core.stages.differential.bisect import FaultyPass
from compiler_core.stages.differential.compare import Comparison, describe
from compiler_core.stages.differential.runner import (
    RAN_CORRECTLY,
    Explanation,
    Key,
    Measurement,
    Runner,
)

MAX_CAUSES = 3
MAX_SHOWN_OUTPUTS = 5


def report(comparison: Comparison, known_pass: str | None = None) -> None:
    """Adds evidence for each output that differs. See `find_faulty_pass` for `known_pass`."""
    wrong = comparison.wrong()
    _report_undecided(comparison, known_pass)
    _report_noise(comparison)
    if wrong and comparison.runner.is_across_devices:
        wrong = _report_device_differences(comparison, wrong)
    report_wrong(comparison, wrong, known_pass)


def report_wrong(
    comparison: Comparison, wrong: dict[Key, Distance], known_pass: str | None
) -> None:
    """Adds evidence for these wrong results, one piece for each faulty pass."""
    for _ in range(MAX_CAUSES):
        if wrong:
            wrong = _report_one_cause(comparison, wrong, known_pass)


def find_faulty_pass(
    comparison: Comparison,
    has_passed: Callable[[Measurement], bool],
    known_pass: str | None = None,
    in_nested_passes: bool = True,
) -> FaultyPass | None:
    """Bisects the passes until a rerun `has_passed`.

    With a `known_pass`, only that one is tried, and with an empty one none is.
    """

    def passes_without(disabled: list[str]) -> bool | None:
        rerun = comparison.rerun_without(disabled)
        return bisect.answer(rerun.outcome, has_passed(rerun))

    context, passes = comparison.runner.context, comparison.runner.passes()
    if known_pass is not None:
        return bisect.confirm(passes, known_pass, passes_without)
    context.progress("execute", "Switching passes off to find the one at fault")
    searched = passes if in_nested_passes else passes.without_nested()
    return bisect.find(context.job, searched, passes_without)


def evidence_at(
    runner: Runner, event: AnyEvent, key: Key, message: str, **details: Any
) -> Evidence:
    """Returns evidence that is placed at the node of one output."""
    output = runner.output(key)
    return Evidence(event, message, nodes=[output.node], op=output.op, path=output.scope, **details)


def add_evidence(
    runner: Runner, event: AnyEvent, key: Key, message: str, **details: Any
) -> Evidence:
    runner.context.evidence.append(evidence := evidence_at(runner, event, key, message, **details))
    return evidence


def _report_undecided(comparison: Comparison, known_pass: str | None) -> None:
    """Reports each difference that is not a wrong result. One bisection serves all of one kind."""
    runner = comparison.runner
    found: dict[Explanation, FaultyPass | None] = {}
    for key, why in comparison.undecided.items():
        if why.evidence:
            runner.context.evidence.append(why.evidence)
            continue
        message = f"{_differs(runner, key)}. {describe(runner.distances()[key])}\n{why.text}"
        event, gist = why.event or runner.terms.undecided, why.gist or why.text
        evidence = add_evidence(runner, event, key, message, gist=gist, identity=[])
        evidence.basis = Basis.VERIFIED if why.event else Basis.OBSERVED
        is_first = why.may_be_a_pass and why not in found
        if is_first:
            matches = partial(comparison.matches_in, key=key)
            found[why] = find_faulty_pass(comparison, matches, known_pass)
        if (faulty := found.get(why)) and comparison.matches_without(faulty.disabled, key):
            offer_switch(runner, evidence, faulty, key, is_blamed=bool(why.event))
        if is_first and why.event and known_pass is None:
            locate.add_first_node(comparison, key, evidence)


def attribute_failure(
    comparison: Comparison,
    evidence: Evidence,
    faulty: FaultyPass,
    effect: str,
    trials: Collection[int],
    otherwise: str = "ran without this error here",
) -> None:
    """Names the pass behind an error or a crash.

    The advice says that the program ran correctly without the pass if `trials` then gave the right
    results, and else says `otherwise`.
    """
    is_right = comparison.is_right_in(comparison.rerun_without(faulty.disabled), trials)
    comparison.runner.attribute(evidence, faulty, effect, RAN_CORRECTLY if is_right else otherwise)


def offer_switch(
    runner: Runner, evidence: Evidence, faulty: FaultyPass, key: Key, is_blamed: bool
) -> None:
    """Adds the switch that removes a difference. An undecided one does not blame the pass for it."""
    effect = f"changes {runner.terms.result.format(key.name)}"
    named = evidence if is_blamed else replace(evidence)
    named.headline = f"Optimisation {effect}"
    # The reference is not shown to be right here: it may be the one with the NaN.
    same = "gave the same values here as without optimisation, any NaN included"
    runner.attribute(named, faulty, effect, same)
    evidence.workaround = named.workaround


def _report_noise(comparison: Comparison) -> None:
    explained = {*comparison.wrong(), *comparison.shape_only, *comparison.undecided}
    if names := list(dict.fromkeys(key.name for key in comparison.noise if key not in explained)):
        listed = phrases.listing(f"'{name}'" for name in names)
        message = f"Over the tolerance, but within the measured rounding noise: {listed}."
        comparison.runner.context.evidence.append(
            Evidence(CheckEvent.ROUNDING_NOISE, message, Basis.VERIFIED, gist="noise", nodes=names)
        )


def _report_device_differences(
    comparison: Comparison, wrong: dict[Key, Distance]
) -> dict[Key, Distance]:
    """Reports the outputs that differ from the CPU's with every pass off too. Returns the others."""
    runner = comparison.runner
    unfixed = [k for k in wrong if not comparison.matches_without(runner.passes().optional, k)]
    if unfixed:
        listed = phrases.listing(dict.fromkeys(runner.output(key).label for key in unfixed))
        message = f"The GPU and the CPU disagree on {listed}. {describe(wrong[unfixed[0]])}"
        found = add_evidence(runner, CheckEvent.DEVICES_DIFFER, unfixed[0], message, gist="devices")
        found.nodes = list(dict.fromkeys(runner.output(key).node for key in unfixed))
    return {key: distance for key, distance in wrong.items() if key not in unfixed}


def _report_one_cause(
    comparison: Comparison, wrong: dict[Key, Distance], known_pass: str | None
) -> dict[Key, Distance]:
    """Reports the first wrong output with all that the same fix corrects. Returns the others."""
    runner, (first, distance) = comparison.runner, next(iter(wrong.items()))
    own = comparison.of_trials({first.trial})
    faulty = find_faulty_pass(own, partial(own.matches_in, key=first), known_pass)
    fixed = _fixed_without(faulty, comparison, own, list(wrong)) if faulty else list(wrong)
    shown = [key for key in fixed if key.trial == first.trial]
    lines = [_describe_wrong(comparison, key, wrong[key]) for key in shown[:MAX_SHOWN_OUTPUTS]]
    if len(shown) > MAX_SHOWN_OUTPUTS:
        lines.append(f"{len(shown) - MAX_SHOWN_OUTPUTS} more differ too.")
    terms, has_its_shape = runner.terms, distance["shape"] == distance["reference_shape"]
    effect = f"changes {terms.result.format(first.name)}"
    evidence = add_evidence(
        runner,
        terms.wrong_result,
        first,
        "\n".join(lines),
        basis=Basis.VERIFIED,
        headline=f"Optimisation {effect}",
        gist=terms.wrong_values if has_its_shape else terms.wrong_shape,
        makes_nans=runner.output(first).has_user_inputs
        and any(wrong[key]["made_non_finite"] for key in fixed),
    )
    if faulty:
        in_part = (
            f"got {terms.result.format(first.name)} right here, though other results stay wrong"
        )
        fixes_all = len(fixed) == len(comparison.wrong())
        runner.attribute(evidence, faulty, effect, RAN_CORRECTLY if fixes_all else in_part)
    if known_pass is None:
        locate.add_first_node(comparison, first, evidence)
    return {key: distance for key, distance in wrong.items() if key not in fixed}


def _fixed_without(
    faulty: FaultyPass, comparison: Comparison, bisected: Comparison, wrong: list[Key]
) -> list[Key]:
    """Returns the outputs that are right without the pass. `bisected` has the first one's trial."""
    others = sorted({key.trial for key in wrong} - {wrong[0].trial})
    # Each trial is a compile of its own, so two halves of them run side by side.
    halves = [comparison.of_trials(half) for half in (others[::2], others[1::2]) if half]
    reruns = comparison.runner.context.job.each(
        lambda part: part.rerun_without(faulty.disabled), [bisected, *halves]
    )
    return [key for key in wrong if any(comparison.matches_in(rerun, key) for rerun in reruns)]


def _describe_wrong(comparison: Comparison, key: Key, distance: Distance) -> str:
    allowed, size = comparison.tolerance(key, distance), ""
    if allowed and distance["error"] is not None and not distance["made_finite"]:
        size = f" by {distance['error']:.2g} (tolerance {allowed:.2g})"
        if distance["error"] <= max(allowed, comparison.noise.get(key, 0)):
            size = f" in single elements, by up to {distance['element_error']:.2g}"
    return f"{_differs(comparison.runner, key)}{size}. {describe(distance)}"


def _differs(runner: Runner, key: Key) -> str:
    output = runner.output(key)
    subject = f"{capitalised(output.label)} differs"
    if runner.variant["logits"]:
        subject = f"The logits of {output.label} differ"
    device = " on the CPU" if runner.is_across_devices else ""
    return f"{subject} from the unoptimised run{device}{output.trial_label}"
