"""From a file to a report."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from compiler_core import intake, phrases, rules
from compiler_core.diff import budgets
from compiler_core.evidence import Event, Evidence
from compiler_core.intake import Contents
from compiler_core.limits import Limits
from compiler_core.options import Options
from compiler_core.report import Input, Mode, Report, Role, Verdict
from compiler_core.rules import in_context
from compiler_core.rules.messages import Judged
from compiler_core.rules.team import TeamRule
from compiler_core.sandbox import Engine, toolchains
from compiler_core.stages import backends, captures, models, padding_effect, recompiles
from compiler_core.stages.context import KeepSnapshot, Progress
from compiler_core.stages.log import check as check_logs
from compiler_core.stages.log import reproduction

MAX_GAPS_APART = 20


def diagnose(
    path: Path,
    options: Options | None = None,
    *,
    name: str = "",
    inputs: Path | None = None,
    log: Path | None = None,
    log_name: str = "",
    team_rules: Sequence[TeamRule] = (),
    engine: Engine | None = None,
    limits: Limits | None = None,
    progress: Progress = lambda stage, activity: None,
    cancelled: Callable[[], bool] = lambda: False,
    keep_snapshot: KeepSnapshot | None = None,
    baseline: Callable[[Mode], Report | None] | None = None,
) -> Report:
    """Checks all that a file or folder holds. `inputs` is an .npz file of real values, `log` a log.

    Pass an `engine` to keep it warm between calls. `keep_snapshot` is given the SHA-256 and the JSON
    of each graph and piece of log that the report refers to. `baseline` gives the earlier report of a mode,
    which the budgets in `options` are held against. Raises the errors of `compiler_core.errors`.
    """
    options = options or Options()
    limits = limits or Limits()
    limits = replace(limits, seconds=options.timeout or limits.seconds)
    with ExitStack() as stack:
        engines = engine or stack.enter_context(
            Engine(toolchain=toolchains.find(options.toolchain))
        )
        folder = stack.enter_context(engines.folder())
        contents = intake.sort(
            path,
            folder / "files",
            folder / backends.MODULE_JOB,
            limits,
            name=name,
            log=log,
            log_name=log_name,
            inputs=inputs,
        )
        started = time.monotonic()
        report = Report(
            input=Input(contents.name, "log", contents.sha256, contents.size, path.is_dir()),
            mode=options.mode or Mode.AUTO_CLUSTER,
            device=options.device,
            verdict=Verdict.INCONCLUSIVE,
            summary="",
        )

        if contents.texts:
            progress("compile", "Reading the text")
        logged, histories = check_logs(
            contents,
            report,
            seconds=limits.seconds,
            cancelled=cancelled,
            keep=keep_snapshot,
            team_rules=team_rules,
        )

        checks = models.ModelChecks(
            contents, report, folder, engines, options, limits, progress, cancelled, keep_snapshot
        )
        contexts = checks.run()
        if not (contexts or report.log):
            raise contents.refusal()
        evidence = models.gather(report, contexts)
        report.input.kind = _kind(contents, list(contexts))
        if contexts:
            graphs = [graph for context in contexts.values() for graph in context.uploaded_graphs]
            reproduction.match_with_run(logged, evidence, graphs)

        histories += [history for each in contents.captures for history in each.observed]
        histories += [history for context in contexts.values() for history in context.histories]
        recompiled = recompiles.check(report, histories, partial(padding_effect.run, checks))
        logged = recompiles.without_their_warnings(logged, histories)
        gaps = [*captures.describe(report, contents), *_files_not_checked(contents)]

        if baseline and options.budgets:
            report.budgets = budgets.check(baseline(report.mode), report, options.budgets)
            evidence += budgets.evidence(report.budgets, report)

        report.files = sorted(contents.files.values(), key=lambda file: file.path)
        rules.judge(report, evidence, [*logged, *recompiled, *gaps], options)
        captures.add_source_lines(report, contents)
        report.seconds = time.monotonic() - started
        return report


def _kind(contents: Contents, checked: list[backends.Model]) -> str:
    """Returns the upload's kind. A log stays a log when the modules in it are run."""
    if checked and contents.captures:
        return "capture"
    if len(checked) != 1:
        return "models" if checked else "log"
    if checked[0].kind:
        return checked[0].kind
    files = {name for name in contents.modules.values() if contents.files[name].role != Role.LOG}
    if not files:
        return "log"
    first = next(module for module, file in contents.modules.items() if file in files)
    return "xla-dump" if first.dumped or len(files) > 1 else first.form


def _files_not_checked(contents: Contents) -> list[Judged]:
    """Returns evidence for each file that was left out and matters, so each can be accepted alone."""
    gaps = sorted(contents.gaps, key=lambda file: file.path)
    found = [
        Evidence(
            Event.FILE_NOT_CHECKED,
            f"'{file.path}' was not checked. {file.reason}",
            headline=f"'{file.path}' was left out, and could change the verdict",
            gist="file",
            identity=[re.sub(r"\d+", "0", file.path)],
            file=file.path,
        )
        for file in gaps[:MAX_GAPS_APART]
    ]
    if rest := gaps[MAX_GAPS_APART:]:
        message = f"More files were not checked: {phrases.listing(repr(f.path) for f in rest)}."
        found.append(Evidence(Event.FILE_NOT_CHECKED, message, gist="more files", count=len(rest)))
    return [pair for evidence in found for pair in in_context.ruled(evidence)]
