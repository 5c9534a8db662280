"""Shrink a graph or module while it fails in the same way, then strip it of what is private."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import msgspec

from compiler_core.engines.reduce_protocol import RENAME
from compiler_core.errors import RefusedInput
from compiler_core.limits import Limits
from compiler_core.options import Options
from compiler_core.pipeline import diagnose
from compiler_core.reduce import bundle
from compiler_core.reduce.result import Kept, Reduced, Reduction
from compiler_core.reduce.search import Search
from compiler_core.reduce.symptom import Symptom
from compiler_core.reduce.workbench import Version, Workbench
from compiler_core.report import Finding, Report, Severity
from compiler_core.sandbox import Engine, toolchains
from compiler_core.stages.study import KeepSnapshot, Progress

# Of the time, what shrinking may take. Most of the rest is for stripping.
SHRINKING_SHARE, STRIPPING_SHARE = 0.7, 0.95
# A failure may depend on a race, or show in a glance and not in a full check.
CONFIRMATIONS = 3
NOT_COMPUTING = ("Placeholder", "Const", "Identity", "NoOp", "parameter", "constant")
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
    """For the fatal finding with that `symptom`, or else the root cause.

    The time limit is the search's budget; the best result so far is then confirmed and returned.
    Raises the errors of `compiler_core.errors`.
    """
    options, limits = options or Options(), limits or Limits()
    started, budget = time.monotonic(), options.timeout or limits.seconds

    def say(activity: str) -> None:
        progress("reduce", activity)

    with ExitStack() as stack:
        engines = engine or stack.enter_context(
            Engine(toolchain=toolchains.find(options.toolchain))
        )
        say("Checking the upload")
        whole = replace(limits, seconds=max(limits.seconds, budget))
        patient = msgspec.structs.replace(options, timeout=None)
        original = diagnose(
            path, patient, inputs=inputs, engine=engines, limits=whole, cancelled=cancelled
        )
        finding = _chosen(original, symptom)
        own = engines.sibling("xla" if original.modules else "tensorflow")
        job = own.job(
            stack.enter_context(own.folder()), replace(limits, seconds=3 * whole.seconds), cancelled
        )
        plain = Options(mode=options.mode, device=options.device, toolchain=options.toolchain)
        bench = Workbench(own, job, plain, original, Symptom(finding), cancelled)

        first = _first_version(bench, path, patient, inputs)
        search = Search(bench, first, started + SHRINKING_SHARE * budget, say)
        is_minimal = search.shrink(finding.nodes)
        say("Replacing names")
        renamed = _renamed(bench, [search.best, *reversed(search.history)])
        file_name = "reduced.hlo" if bench.is_a_module else "reduced.pb"
        deadline = started + STRIPPING_SHARE * budget
        for _ in range(CONFIRMATIONS):
            search = Search(bench, renamed, deadline, say)
            left = search.blank()
            say("Confirming the result")
            report = bench.check(search.best, file_name, keep_snapshot)
            if report and (found := bench.symptom.shown_in(report)):
                break
            bench.trust_only_full_checks()
        else:
            raise RefusedInput(
                "The failure does not come at every run, so no result can be confirmed."
            )
        files, script_reproduces = bundle.script_files(bench, search.best, report, found)
        scopes = first.facts["renamed"]
        names = {new: scopes.get(old) or old for new, old in renamed.facts["renamed"].items()}
        reduction = Reduction(
            nodes_before=_nodes_before(original, first),
            nodes_after=search.best.facts["nodes"],
            is_minimal=is_minimal,
            file_name=file_name,
            check_command=_check_command(file_name, plain, bool(search.best.values)),
            kept=[
                Kept(p["node"], p["what"], p["shown"], left[p["site"]])
                for p in renamed.facts["private"]
                if p["site"] in left
            ],
            script_reproduces=script_reproduces,
            layer=_layer(found, search.best, names),
            names=names,
            seconds=time.monotonic() - started,
        )
        files |= {file_name: search.best.graph.read_bytes()} | bundle.descriptions(
            reduction, report, found
        )
        if search.best.values:
            files[bundle.INPUTS] = search.best.values.read_bytes()
        return Reduced(reduction, report, files)


def _chosen(report: Report, symptom: str) -> Finding:
    if report.is_of_a_log and not report.modules:
        raise RefusedInput("This is a log. Give the graph or the module that fails.")
    for finding in report.findings:
        if finding.severity is Severity.FATAL and symptom in ("", finding.symptom):
            return finding
    why = "that finding did not come back" if symptom else "no finding is fatal"
    raise RefusedInput(f"There is nothing to reduce: {why} in {report.mode} mode. {report.summary}")


def _first_version(bench: Workbench, path: Path, options: Options, inputs: Path | None) -> Version:
    trials = list(bench.trials(bench.job, path, options, inputs))
    if not trials:
        raise RefusedInput("It fails while it is being read, so there is no graph to shrink.")
    for without_tables in (False,) if bench.is_a_module else (False, True):
        for trial in trials:
            if not (version := bench.make("start", trial | {"without_tables": without_tables})):
                continue
            glanced = None if bench.is_a_module else bench.glance(version)
            bench.is_quick = bool(glanced and bench.symptom.shown_in(glanced))
            if bench.is_quick or bench.still_fails(version):
                return version
    raise RefusedInput(NOT_ALONE)


def _renamed(bench: Workbench, versions: list[Version]) -> Version:
    """The smallest that fails in a full check under other names. Larger ones are tried ever further apart."""
    for place in sorted({0, len(versions) - 1} | {2**n for n in range(len(versions).bit_length())}):
        version = bench.edit(versions[place], RENAME, []) if place < len(versions) else None
        report = version and bench.check(version)
        if version and report and bench.symptom.shown_in(report):
            return version
    raise RefusedInput("The failure goes away when the names are replaced, so nothing was written.")


def _nodes_before(original: Report, first: Version) -> int:
    """A graph's report does not count the nodes in its functions."""
    if original.modules:
        return first.facts["nodes"]
    return max(original.graph.nodes, first.facts["nodes"] if original.graph.functions else 0)


def _layer(finding: Finding, version: Version, names: dict[str, str]) -> str:
    """Of the node at fault, or else the one that most of the remaining ops are in."""
    blamed = [names[leaf] for node in finding.nodes if (leaf := node.rpartition("/")[2]) in names]
    computing = [names[n] for n, op in version.facts["ops"].items() if op not in NOT_COMPUTING]
    scopes = Counter(map(_scope_of, blamed[:1] or computing))
    return scopes.most_common(1)[0][0] if scopes else ""


def _scope_of(name: str) -> str:
    """Some of TensorFlow's functions add a scope with their op's own name."""
    *scopes, own = name.split("/")
    return "/".join(scopes[:-1] if scopes[-1:] == [own] else scopes) or name


def _check_command(file_name: str, options: Options, has_inputs: bool) -> str:
    flags = {
        "--mode": options.mode,
        "--inputs": bundle.INPUTS * has_inputs,
        "--device": "gpu" * (options.device == "gpu"),
    }
    return " ".join(["graphtriage check", file_name, *(f"{k} {v}" for k, v in flags.items() if v)])
