"""Shrinks a graph or module while it fails in the same way, then anonymises its names and values."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from compiler_core import capture_format, triggers
from compiler_core.errors import RefusedInput
from compiler_core.limits import Limits
from compiler_core.options import Options
from compiler_core.pipeline import diagnose
from compiler_core.reduce import build_result, bundle, strip
from compiler_core.reduce.build_result import NOT_COMPUTING
from compiler_core.reduce.interestingness import Candidate, InterestingnessTest
from compiler_core.reduce.result import Kept, Reduced, Reduction
from compiler_core.reduce.search import Search
from compiler_core.reduce.strip import CONFIRMATIONS
from compiler_core.reduce.symptom import Symptom
from compiler_core.report import (
    FAILURES_TO_READ,
    GPU_COMPILE_FAILED,
    Basis,
    Finding,
    Report,
    Verdict,
)
from compiler_core.sandbox import Engine, toolchains
from compiler_core.stages import backends
from compiler_core.stages.context import KeepSnapshot, Progress

__all__ = [
    "CONFIRMATIONS",
    "NOT_ALONE",
    "NOT_COMPUTING",
    "SHRINKING_SHARE",
    "STRIPPING_SHARE",
    "Kept",
    "Reduced",
    "Reduction",
    "bundle",
    "reduce",
]

# Shrinking, and then anonymising, stop when these fractions of the time budget have passed.
SHRINKING_SHARE, STRIPPING_SHARE = 0.7, 0.95
# If the first candidate does not fail, it is checked again with this many times the time limit.
RETRY_TIME_FACTOR = 3
NOT_READ = "It fails while it is being read, so there is no graph to shrink."
NOT_ALONE = (
    "The failure did not come back once the graph stood alone, without its checkpoint, signatures, "
    "files and header, so it cannot be reduced."
)


def reduce(
    path: Path,
    options: Options | None = None,
    *,
    symptom: str = "",
    inputs: Path | None = None,
    engine: Engine | None = None,
    limits: Limits | None = None,
    progress: Progress = lambda stage, activity: None,
    cancelled: Callable[[], bool] = lambda: False,
    keep_snapshot: KeepSnapshot | None = None,
) -> Reduced:
    """Reduces the upload for the fatal finding with this `symptom`, or by default for the root cause.

    The time limit is the search's budget; the best result so far is then confirmed and returned.
    Raises the errors of `compiler_core.errors`.
    """
    options, limits = options or Options(), limits or Limits()
    started, budget = time.monotonic(), options.timeout or limits.seconds

    def report_progress(activity: str) -> None:
        progress("reduce", activity)

    with ExitStack() as stack:
        engines = engine or stack.enter_context(
            Engine(toolchain=toolchains.find(options.toolchain))
        )
        report_progress("Checking the upload")
        check_limits = replace(limits, seconds=max(limits.seconds, budget))
        untimed = msgspec.structs.replace(options, timeout=None)
        check = partial(
            diagnose, path, untimed, engine=engines, limits=check_limits, cancelled=cancelled
        )
        saved = stack.enter_context(engines.folder())
        original = check(inputs=inputs, keep_snapshot=triggers.saving_to(saved))
        finding = _finding_to_reduce(original, symptom)
        if finding.trigger and finding.basis is Basis.VERIFIED:
            report_progress("Checking it on the inputs that trigger the finding")
            inputs = saved / triggers.file_name(finding.trigger)
            original = check(inputs=inputs)
            finding = _finding_to_reduce(original, "")
        original = original.of_graph(finding.module)
        backend_engine = engines.sibling(backends.of_report(original).name)
        folder = stack.enter_context(backend_engine.folder())
        job = backend_engine.job(
            folder, replace(limits, seconds=3 * check_limits.seconds), cancelled
        )
        # A capture has its own mode, which a candidate would not know of.
        is_captured = any(file.path.endswith(capture_format.MANIFEST) for file in original.files)
        mode = original.mode if is_captured else options.mode
        card = options.virtual_gpu if finding.rule == GPU_COMPILE_FAILED else ""
        candidate_options = Options(
            mode=mode, device=options.device, toolchain=options.toolchain, virtual_gpu=card
        )
        test = InterestingnessTest(
            backend_engine, job, candidate_options, original, Symptom(finding), cancelled
        )

        first = _first_candidate(test, path, untimed, inputs)
        search = Search(test, first, started + SHRINKING_SHARE * budget, report_progress)
        is_minimal = search.shrink(finding.nodes)
        report_progress("Replacing names")
        renamed = strip.replace_names(test, [search.best, *reversed(search.history)])
        stripped = strip.replace_values(
            test, renamed, started + STRIPPING_SHARE * budget, report_progress, keep_snapshot
        )
        return build_result.assemble(test, first, stripped, is_minimal, started)


def _finding_to_reduce(report: Report, symptom: str) -> Finding:
    """Returns the first reducible finding with this symptom that happened here, and not only in a log."""
    if report.rests_on_rules_alone:
        raise RefusedInput("This is a log. Give the graph or the module that fails.")
    for finding in report.findings:
        if finding.is_reducible and symptom in ("", finding.symptom):
            return finding
    if (cause := report.root_cause) and cause.rule in FAILURES_TO_READ:
        raise RefusedInput(NOT_READ)
    if symptom:
        why = "that finding did not come back"
    elif report.verdict is Verdict.FATAL:
        why = "only the log shows a failure"
    else:
        why = "no finding is fatal, or a hazard in the results,"
    raise RefusedInput(f"There is nothing to reduce: {why} in {report.mode} mode. {report.summary}")


def _first_candidate(
    test: InterestingnessTest, path: Path, options: Options, inputs: Path | None
) -> Candidate:
    """Extracts a standalone graph from the upload, and checks that it still fails."""
    trials = list(test.trials(test.job, path, options, inputs))
    if not trials:
        raise RefusedInput(NOT_READ)
    first = _first_that_fails(test, trials)
    if first is None:
        # On a busy machine the check may have timed out, which does not mean that the failure is gone.
        test.set_time_limit(RETRY_TIME_FACTOR * test.seconds)
        first = _first_that_fails(test, trials)
    if first is None:
        raise RefusedInput(NOT_ALONE)
    return first


def _first_that_fails(test: InterestingnessTest, trials: list[dict[str, Any]]) -> Candidate | None:
    """Returns the first starting point that fails, and records whether a quick check shows it."""
    for edits in test.backend.first_edits:
        for trial in trials:
            if not (candidate := test.make("start", {**trial, **edits})):
                continue
            report = test.quick_check(candidate)
            test.is_quick = bool(report and test.symptom.shown_in(report))
            if test.is_quick or test.still_fails(candidate):
                return candidate
    return None
