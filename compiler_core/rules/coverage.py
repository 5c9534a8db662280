"""Say what a report's comparison covered: on which values, and what it left out."""

from collections import Counter
from collections.abc import Iterator

from compiler_core import phrases
from compiler_core.options import Options
from compiler_core.report import AGAINST_THE_CPU, OutputCheck, OutputStatus, Report

_WEIGHTS = {
    "generated": "generated weights",
    "given": "your weights",
    "checkpoint": "the checkpoint's weights",
    "initialiser": "initial weights",
    "made by the graph": "initial weights",
}


def rows(report: Report, module: str | None = None) -> list[OutputCheck]:
    """Returns the comparisons of all models, or of one. The GPU's with the CPU are left out.

    Those count only for a target that has no other reference.
    """
    found = []
    for target in report.targets:
        if module in (None, target.module or (target.name if report.modules else "")):
            own = [row for row in target.outputs if row.kind != AGAINST_THE_CPU]
            found += own or target.outputs
    return found


def has_a_match(compared: list[OutputCheck]) -> bool:
    return any(row.status is OutputStatus.MATCH for row in compared)


def what_was_fed(report: Report) -> str:
    """Returns a phrase such as "generated inputs and weights"."""
    parts = [part for part in (_inputs(report), _weights(report)) if part]
    if len(parts) == 2 and parts[0].removesuffix("inputs") == parts[1].removesuffix("weights"):
        parts[1] = "weights"
    if any(finding.rule == "elided-constants" for finding in report.findings):
        parts.append("generated constants")
    return phrases.listing(parts) or "the program's own constants"


def agreement(report: Report, where: str = "") -> str:
    """Returns a clause on what a comparison that found no difference showed. `where` names modules."""
    compared, on = rows(report), f"on {what_was_fed(report)}{where}"
    if not has_a_match(compared):
        return f"the optimised program runs {on}, but only shapes and dtypes could be compared"
    unchecked = []
    if number := sum(row.status is OutputStatus.SHAPE_ONLY for row in compared):
        unchecked.append(f"{number:,} of {len(compared):,} results only by shape and dtype")
    if number := sum(row.not_finite for row in compared if row.status is OutputStatus.MATCH):
        unchecked.append(f"leaving out {phrases.count(number, 'non-finite value')}")
    return ", ".join([f"optimised and unoptimised results agree {on}", *unchecked])


def narrowing(report: Report, options: Options) -> str:
    """Returns a clause on the options that kept part of a graph from being checked, or ""."""
    if report.has_only_xla_modules:
        return ""  # An XLA module is always compiled whole.
    chosen = list(_narrowing_options(options))
    if not chosen or report.rests_on_rules_alone:
        return ""
    return f"only {phrases.listing(chosen, 4)} {'was' if len(chosen) == 1 else 'were'} checked"


def _narrowing_options(options: Options) -> Iterator[str]:
    if options.signature:
        yield f"--signature {options.signature}"
    yield from (f"--output {name}" for name in options.outputs)


def _inputs(report: Report) -> str:
    given = {fed.origin == "given values" for target in report.targets for fed in target.fed}
    if len(given) == 2:
        return "partly generated inputs"
    return ("your inputs" if given.pop() else "generated inputs") if given else ""


def _weights(report: Report) -> str:
    sources = Counter(report.variables)
    for module in report.modules:
        sources.update(module.variables)
    kinds = {_WEIGHTS.get(source, "generated weights") for source in +sources}
    if len(kinds) > 1:
        is_partly = _WEIGHTS["generated"] in kinds
        return "partly generated weights" if is_partly else "the model's own weights"
    return "".join(kinds)
