"""Check and time a graph in each mode, and recommend one."""

import math
import shutil
from dataclasses import dataclass

import msgspec

from compiler_core import phrases, rules
from compiler_core.engines.protocol import OpTime
from compiler_core.evidence import Event, Evidence
from compiler_core.report import Basis, Mode, ModeResult, Report, Verdict
from compiler_core.stages import node_sources
from compiler_core.stages.context import MODEL_SHARE, CheckContext, StagedModel
from compiler_core.stages.tf import single_mode, speed
from compiler_core.stages.tf.runs import InitialRuns
from compiler_core.stages.tf.speed import StepTime

# A difference counts from this ratio, and a finding needs the larger one.
DIFFERENT, CLEARLY_SLOWER = 1.05, 1.25
# Launching a cluster costs some tens of microseconds, which is no loss of real speed.
MIN_LOSS_SECONDS = 2e-4
MIN_SHARE = 0.1  # Of XLA's time, for an op to be named.


@dataclass
class _Checked:
    """The check of one mode."""

    mode: Mode
    context: CheckContext
    runs: InitialRuns | None
    row: ModeResult
    step: StepTime | None = None


def compare(context: CheckContext, model: StagedModel, runs: InitialRuns) -> None:
    """Fills the report's `modes`. A slower mode is a finding only if it is the user's own."""
    is_marked = any(target["marked"] for target in runs.executor.program["targets"])
    # A graph that asks for XLA gets it in every mode, so the other two are run without its marks.
    own_mode = Mode.JIT if is_marked else context.report.mode
    checked = [
        _described(mode, context, runs) if mode == own_mode else _check(context, model, mode)
        for mode in Mode
    ]
    context.progress("execute", "Timing the modes")
    _measure(checked)
    plain = checked[0]
    for each in checked[1:]:
        _compare_with(plain, each)
    for each in checked:
        _judge(each)
    _recommend(checked)
    context.report.modes = [each.row for each in checked]


def _check(context: CheckContext, model: StagedModel, mode: Mode) -> _Checked:
    job = context.job.for_another_thread(lambda: False)
    job.end_in(job.seconds_left * MODEL_SHARE)
    other = context.without_results(
        job=job,
        options=msgspec.structs.replace(context.options, mode=mode, virtual_gpu="", budgets={}),
        progress=lambda stage, activity: context.progress("execute", f"In {mode} mode: {activity}"),
        keep_snapshot=None,
        uploaded_graphs=[],
    )
    runs = single_mode.check(other, model, without_xla_marks=mode is not Mode.JIT)
    if runs:
        runs.executor.job = context.job
        shutil.rmtree(runs.recorded.folder, ignore_errors=True)
    return _described(mode, other, runs)


def _described(mode: Mode, context: CheckContext, runs: InitialRuns | None) -> _Checked:
    row = ModeResult(mode=mode, verdict=Verdict.INCONCLUSIVE, summary="")
    return _Checked(mode, context, runs, row)


def _measure(checked: list[_Checked]) -> None:
    """Takes each mode's compile time and memory alone, and then all their steps in turn."""
    timed: list[tuple[_Checked, InitialRuns]] = []
    for each in checked:
        if not (each.runs and speed.can_be_timed(each.runs)):
            each.row.note = "It was not timed, since it did not finish in this mode."
        elif (outcome := speed.alone(each.runs)).observed:
            each.row.compile_seconds = outcome.observed[0]["compile_seconds"]
            each.row.peak_bytes = outcome.peak_bytes
            timed.append((each, each.runs))
        else:
            each.row.note = (
                "It was not timed, since its step could not be repeated within the limits."
            )
    timings = speed.in_turn([runs for _, runs in timed]).observed if timed else None
    for position, (each, _) in enumerate(timed):
        rounds = timings[position]["rounds"] if timings else []
        if step := StepTime.of(rounds):
            each.step, each.row.rounds = step, len(rounds)
            each.row.step_seconds, each.row.step_range = step.median, (step.low, step.high)
        else:
            each.row.note = "It was not timed, since too few steps ran within the limits."


def _compare_with(plain: _Checked, other: _Checked) -> None:
    """Says how a mode with XLA compares with the one without, and adds evidence if it is slower."""
    if not (plain.step and other.step and other.runs):
        return
    ratio, row = other.step.median / plain.step.median, other.row
    if not other.context.report.clusters:
        other.step = plain.step
        row.note = "XLA compiles nothing in this mode, so it runs as it does without XLA."
    elif plain.step.exceeds(other.step, DIFFERENT):
        extra = max(0.0, row.compile_seconds - plain.row.compile_seconds)
        row.pays_off_after = max(1, math.ceil(extra / (plain.step.median - other.step.median)))
        steps = phrases.count(row.pays_off_after, "step")
        row.note = (
            f"It is {1 / ratio:.3g} times as fast as without XLA, and its compile has paid off "
            f"after {steps}."
        )
    elif other.step.exceeds(plain.step, DIFFERENT):
        row.note = f"A step takes {ratio:.3g} times as long as without XLA."
        is_real = other.step.median - plain.step.median >= MIN_LOSS_SECONDS
        if is_real and other.step.exceeds(plain.step, CLEARLY_SLOWER):
            _report_slower(other, other.runs, plain.step.median)
    else:
        row.note = "Its difference from running without XLA is within the spread of the timings."


def _report_slower(slower: _Checked, runs: InitialRuns, plain_seconds: float) -> None:
    context, row = slower.context, slower.row
    ops = [op for op in speed.slowest_ops(runs) if op["share"] >= MIN_SHARE]
    headline = f"A step takes {row.step_seconds / plain_seconds:.3g} times as long as without XLA"
    times = f"{phrases.duration(row.step_seconds)} against {phrases.duration(plain_seconds)}"
    where = _where_the_time_goes(context.report, ops)
    evidence = Evidence(
        Event.SLOWER_WITH_XLA,
        f"{headline} on this {context.report.device.upper()}: {times}, over {row.rounds} rounds.\n{where}",
        Basis.VERIFIED,
        headline,
        gist=f"{row.mode} on {context.report.device}",
        nodes=[op["node"] for op in ops],
        is_placed=False,
    )
    context.evidence.append(evidence)
    node_sources.add([evidence], context.job.folder / runs.executor.program_folder)
    row.note += f" {where}"


def _where_the_time_goes(report: Report, ops: list[OpTime]) -> str:
    if not ops:
        largest = max(report.clusters, key=lambda cluster: len(cluster.nodes))
        return f"No single op stands out. The largest cluster is {largest.name}."
    is_clustered = report.mode == Mode.AUTO_CLUSTER
    clusters = {node: c.name for c in report.clusters if is_clustered for node in c.nodes}
    shares = (
        f"{op['share']:.0%} in {op['op']} '{op['node']}'"
        + (f" of {clusters[op['node']]}" if op["node"] in clusters else "")
        for op in ops
    )
    return f"XLA spends {phrases.listing(shares, 3)}."


def _judge(checked: _Checked) -> None:
    """Gives the row the verdict that a check in that mode alone would have, without a log."""
    report = msgspec.structs.replace(checked.context.report, log=None, other_logs=[])
    report.input = msgspec.structs.replace(report.input, kind="graphdef")
    rules.judge(report, checked.context.evidence, options=checked.context.options)
    checked.row.verdict, checked.row.summary = report.verdict, report.summary


def _recommend(checked: list[_Checked]) -> None:
    """Recommends the fastest mode with the best verdict. Where they are as fast, the simplest wins."""
    for verdicts in ((Verdict.CLEAN, Verdict.BENIGN), (Verdict.HAZARD,)):
        timed = [(each.step, each.row) for each in checked if each.step]
        if sound := [(step, row) for step, row in timed if row.verdict in verdicts]:
            best = sound[0]
            for other in sound[1:]:
                best = other if best[0].exceeds(other[0], DIFFERENT) else best
            best[1].is_recommended = True
            return
