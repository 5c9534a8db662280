"""Decides whether one run made the check that gave another run's finding.

If it did not, the finding's absence from that run does not show that the problem is fixed.
"""

from typing import NamedTuple

from compiler_core import gpu_cards
from compiler_core.diff.modules import pair_modules
from compiler_core.evidence import AnyEvent, Event
from compiler_core.options import Options
from compiler_core.report import (
    Basis,
    CheckStatus,
    Finding,
    PassStatus,
    ProbeCheck,
    ProbeStatus,
    Report,
    Route,
    Severity,
    StageStatus,
)
from compiler_core.rules import CATALOGUE
from compiler_core.rules.fingerprint_v2 import have_same_details

_EVENTS = {rule.id: set(rule.on) for rule in CATALOGUE}
# Reading the upload is enough to check for these events.
_READ_EVENTS = {
    *(Event.MODEL_NOT_LOADED, Event.HLO_SYNTAX_ERROR, Event.HLO_PARSER_DIED),
    *(Event.ELIDED_CONSTANTS, Event.SOURCELESS_DIMENSION, Event.UNBOUNDED_DIMENSION),
    *(Event.UNROLLED_LOOP, Event.LARGE_CONSTANT),
}
_IMPORT_EVENTS = {Event.IMPORT_ERROR, Event.RAGGED_UNKNOWN_RANK}
_COMPILE_EVENTS = {Event.HLO_INVALID, Event.HLO_PASS_FAILED, Event.HLO_COMPILER_DIED}
_PADDING_EVENTS = {
    *(Event.PADDING_LEAK, Event.WRONG_RESULT_SIZE, Event.BOUNDED_RESULT_DIFFERS),
    *(Event.BOUNDED_RUN_FAILED, Event.SIZES_NOT_RUN),
}
_GPU_EVENTS = {Event.FAILS_ON_THE_GPU, Event.DOES_NOT_FIT_THE_GPU, Event.NOT_COMPILED_FOR_THE_GPU}
FILE_NOT_CHECKED = "file-not-checked"
_LOG_NOT_READ = ("not-a-compiler-log", "time-limit", FILE_NOT_CHECKED)


class Side(NamedTuple):
    """One of the two runs in a diff: its report, and the options that it ran with."""

    report: Report
    options: Options


def why_unchecked(finding: Finding, found_in: Side, other: Side) -> str:
    """Returns why `other` could not have shown this finding, or "" if it made the check.

    The reason is a clause in which "it" is the other run.
    """
    report = other.report
    module = pair_modules(found_in.report, report).get(finding.module)
    # A report has one finding for each symptom, so a finding in another scope may cover this one.
    if finding.symptom and any(
        (f.symptom, f.module, f.file) == (finding.symptom, module, finding.file)
        and have_same_details(f, finding)
        for f in report.findings
    ):
        return "it has the same symptom in another scope, which may be this one renamed"
    if finding.rule == FILE_NOT_CHECKED:
        is_a_gap = (file.matters and finding.file in ("", file.path) for file in report.files)
        return "it did not check that file either" if any(is_a_gap) else ""
    events = _EVENTS.get(finding.rule, set())
    if events & {Event.OVER_BUDGET, Event.BUDGET_NOT_CHECKED}:
        held = {row.name for row in report.budgets if row.status is not CheckStatus.NOT_CHECKED}
        return "" if finding.masked_message in held else "it did not check that budget"
    is_from_a_log = finding.logged and not finding.logged.reproduced
    if is_from_a_log or (found_in.report.is_of_a_log and not finding.module):
        return _why_not_logged(finding, report)
    if report.rests_on_rules_alone:
        return "" if finding.logged and not _why_not_logged(finding, report) else "it is only a log"
    if bool(found_in.report.modules) != bool(report.modules):
        return "it is of another kind of input"
    if module is None:
        return f"it has no module like {finding.module}"
    if events & (_READ_EVENTS | _IMPORT_EVENTS) and finding.severity is not Severity.UNKNOWN:
        return _why_not_read(report, module, events)
    if found_in.report.device != report.device:
        return f"it ran on the {report.device.upper()}"
    if events & _GPU_EVENTS:
        return _why_not_compiled_for(found_in.options.virtual_gpu, report, module)
    if Event.PASS_FAILED in events:
        return _why_pass_not_run(finding, found_in, other)
    reason = _why_not_run(finding, found_in, other, module, events)
    return reason or _why_not_probed(finding, found_in.report, report, module)


def _why_not_compiled_for(virtual_gpu: str, report: Report, module: str) -> str:
    card = gpu_cards.find(virtual_gpu)
    name = card.name if card else virtual_gpu
    rows = [row for row in report.gpu_compiles if (row.card, row.module) == (name, module)]
    is_compiled = rows and not any(row.failure for row in rows)
    return "" if is_compiled else f"it was not compiled for a virtual {name}"


def _why_not_probed(finding: Finding, found_in: Report, other: Report, module: str) -> str:
    """Returns why the other run did not compare the edge or special values that show a finding, or ""."""
    if finding.basis is not Basis.VERIFIED or finding.severity is not Severity.HAZARD:
        return ""
    shown_on = {
        probe.values
        for probe in _probes(found_in, finding.module)
        if probe.status is ProbeStatus.DIFFERS and probe.trigger == finding.trigger
    }
    inconclusive = (ProbeStatus.NOT_RUN, ProbeStatus.UNDECIDED)
    shown_on -= {
        probe.values for probe in _probes(other, module) if probe.status not in inconclusive
    }
    return f"it was not compared on these values: {min(shown_on)}" if shown_on else ""


def _probes(report: Report, module: str) -> list[ProbeCheck]:
    targets = (t for t in report.targets if module in ("", t.module or t.name))
    return [probe for target in targets for probe in target.probes]


def _why_not_logged(finding: Finding, report: Report) -> str:
    """Returns why the report's log says nothing about a finding that came from a log, or ""."""
    if not report.log:
        return "it has no log"
    if any(
        f.logged and f.logged.reproduced and not f.logged.fingerprint
        for f in report.findings
        if f.rule == finding.rule
    ):
        return "its log has a message of the same rule"
    is_unread = any(f.rule in _LOG_NOT_READ and not f.module for f in report.findings)
    return "its log could not be judged" if is_unread else ""


def _why_not_read(report: Report, module: str, events: set[AnyEvent]) -> str:
    read = next((m.snapshot for m in report.modules if m.name == module), report.graph.snapshot)
    return (
        "" if read and (report.targets or not events & _IMPORT_EVENTS) else "it could not be loaded"
    )


def _why_pass_not_run(finding: Finding, found_in: Side, other: Side) -> str:
    """Returns why the other run did not exercise the Grappler pass that failed, or "".

    A pass on a virtual GPU says nothing about the same pass on the CPU, nor the other way round.
    """
    if found_in.options.virtual_gpu not in ("", other.options.virtual_gpu):
        return f"it had no virtual GPU {found_in.options.virtual_gpu}"
    outcomes = [p for p in other.report.passes if p.engine == "grappler" and p.route != Route.LOG]
    statuses = {outcome.status for outcome in outcomes if outcome.name == finding.pass_name}
    if PassStatus.UNKNOWN in statuses:
        return f"the outcome of {finding.pass_name} is not known there"
    if not statuses:
        return f"{finding.pass_name} did not run there"
    return _why_not_ok(other.report, "", "compile") or _why_narrower(found_in, other)


def _why_not_run(
    finding: Finding, found_in: Side, other: Side, module: str, events: set[AnyEvent]
) -> str:
    """Returns why the other run did not complete the stages that would show this finding, or ""."""
    report = other.report
    is_timed = any(row.rounds and row.module == module for row in report.modes)
    if Event.SLOWER_WITH_XLA in events and not is_timed:
        return "its modes were not timed"
    if events & _COMPILE_EVENTS:
        return _why_not_ok(report, module, "compile")
    is_our_limit = finding.severity is Severity.UNKNOWN
    mode = report.of_graph(module).mode
    if found_in.report.of_graph(finding.module).mode != mode and not is_our_limit:
        return f"it ran in {mode} mode"
    own = [f for f in report.findings if module in ("", f.module) and not f.logged]
    if any(f.severity is Severity.UNKNOWN for f in own):
        return "part of it could not be checked"
    if is_our_limit and any(
        t.outputs for t in report.targets if module in ("", t.module or t.name)
    ):
        return _why_narrower(found_in, other)
    stages = ("compile", "pad") if events & _PADDING_EVENTS else ("execute",)
    reasons = (_why_not_ok(report, module, stage) for stage in stages)
    return next(filter(None, reasons), "") or _why_narrower(found_in, other)


def _why_not_ok(report: Report, module: str, name: str) -> str:
    statuses = {s.status for s in report.stages if s.name == name and module in ("", s.module)}
    if StageStatus.FAILED in statuses:
        return f"its {name} stage failed for another reason"
    return "" if statuses == {StageStatus.OK} else f"its {name} stage was skipped"


def _why_narrower(found_in: Side, other: Side) -> str:
    """Returns how the other run's options or inputs made it check less than `found_in`, or ""."""
    if other.options.signature not in ("", found_in.options.signature):
        return f"it ran only the signature '{other.options.signature}'"
    if other.options.outputs and not _fetched(found_in.report) <= _fetched(other.report):
        return "it fetched only some outputs"
    if found_in.report.had_real_inputs and not other.report.had_real_inputs:
        return "it was not fed real inputs"
    if found_in.options.input_shapes and not other.options.input_shapes:
        return "it was not given the input shapes"
    return ""


def _fetched(report: Report) -> set[str]:
    return {name.removesuffix(":0") for target in report.targets for name in target.fetched}
