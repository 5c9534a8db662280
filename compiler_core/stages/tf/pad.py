"""The pad stage: unknown ranks and dimensions, and what other sizes cost."""

from collections.abc import Collection

from compiler_core import phrases
from compiler_core.engines.protocol import Trial
from compiler_core.evidence import Event, Evidence
from compiler_core.report import Mode, OtherRun, StageStatus
from compiler_core.stages.context import CheckContext, first_line, status_text
from compiler_core.stages.tf.runs import InitialRuns

FLAGS = "flags flipped"


def run(
    context: CheckContext, runs: InitialRuns, differing: set[int], shape_only: Collection[int] = ()
) -> None:
    """Reports the other sizes. `differing` and `shape_only` are trials, as `checks.Results` has them."""
    statuses = dict.fromkeys(shape_only, "shape-only") | dict.fromkeys(differing, "differs")
    targets = {target.name: target for target in context.report.targets}
    for number, trial in enumerate(runs.executor.trials):
        if trial["kind"] != "main":
            targets[trial["target"]].other_runs.append(_other_run(runs, number, trial, statuses))
    feeds = {
        feed["name"]: feed["shape"] for t in runs.executor.program["targets"] for feed in t["feeds"]
    }
    open_shapes = [
        f"{name} {phrases.shape(shape) if shape else '(unknown rank)'}"
        for name, shape in feeds.items()
        if shape is None or None in shape
    ]
    others = [run for target in targets.values() for run in target.other_runs if run.label != FLAGS]
    broken = differing | {n for n, result in runs.results().items() if result["failure"]}
    healthy = all(runs.executor.trials[number]["kind"] != "main" for number in broken)
    status, reason = _conclusion(open_shapes, others, bool(runs.executor.completed), healthy)
    if any(evidence.event is Event.RAGGED_UNKNOWN_RANK for evidence in context.evidence):
        reason = f"A ragged dataset element has unknown rank. {reason}"
    context.conclude("pad", status, reason)
    if context.report.mode is Mode.JIT or any(
        t["marked"] for t in runs.executor.program["targets"]
    ):
        _report_compiles_for_each_size(context, others)


def _report_compiles_for_each_size(context: CheckContext, others: list[OtherRun]) -> None:
    """A batch size is left out, since a program seldom has more than two."""
    if compiled := [run for run in others if run.recompiles and not run.batch]:
        seconds = phrases.duration(sum(run.compile_seconds for run in compiled))
        labels = phrases.listing(dict.fromkeys(run.label for run in compiled))
        message = f"XLA compiled the graph again with {labels}, which took {seconds}."
        context.evidence.append(
            Evidence(Event.COMPILED_FOR_A_SIZE, message, gist="open size", identity=[])
        )


def _other_run(runs: InitialRuns, number: int, trial: Trial, statuses: dict[int, str]) -> OtherRun:
    label = f"batch {trial['batch']}" if trial["kind"] == "batch" else trial.get("resized", FLAGS)
    other = OtherRun(label=label, batch=trial["batch"], status="not run")
    result = runs.results().get(number)
    if trial["failure"]:
        other.reason = f"Fails unoptimised too: {first_line(status_text(trial['failure']))}"
    elif result is None:
        other.reason = "An execution was stopped before it got this far."
    else:
        other.recompiles, other.compile_seconds = result["compilations"], result["compile_seconds"]
        other.status = statuses.get(number, "match")
        if other.status == "shape-only":
            other.reason = "No value could be compared, only the shapes and dtypes."
        if result["failure"]:
            other.status, other.reason = "failed", first_line(status_text(result["failure"]))
    return other


def _conclusion(
    open_shapes: list[str], others: list[OtherRun], ran: bool, healthy: bool
) -> tuple[StageStatus, str]:
    if not open_shapes:
        return StageStatus.OK, "No input has an unknown rank or dimension."
    found = f"Open shapes: {phrases.listing(open_shapes, 4)}."
    if not ran:
        return (
            StageStatus.SKIPPED,
            f"{found} Other sizes were not tried, since the unoptimised graph did not run.",
        )
    if not others:
        return StageStatus.OK, f"{found} None has a dimension to vary."
    if not healthy:
        return StageStatus.SKIPPED, f"{found} The graph goes wrong at its first size already."
    if bad := _sizes(others, "differs", "failed"):
        return StageStatus.FAILED, f"{found} The optimised graph fails or differs at {bad}."
    unrun = _sizes(others, "not run")
    unrun = unrun and f" {phrases.capitalised(unrun)} could not be run."
    if not (matching := _sizes(others, "match", "shape-only")):
        return StageStatus.SKIPPED, found + unrun
    recompiles = sum(run.recompiles for run in others)
    cost = f", for {phrases.count(recompiles, 'XLA recompile')}" if recompiles else ""
    return StageStatus.OK, f"{found} Also ran at {matching}{cost}.{unrun}"


def _sizes(others: list[OtherRun], *statuses: str) -> str:
    """Returns a phrase such as "batch size 1 and 5, and size 11 in dimension 1 of x"."""
    chosen = [run for run in others if run.status in statuses]
    batches = phrases.listing(dict.fromkeys(str(run.batch) for run in chosen if run.batch))
    resized = (run.label.rpartition(" at ") for run in chosen if not run.batch)
    parts = [
        batches and f"batch size {batches}",
        *(f"size {n} in {where}" for where, _, n in resized),
    ]
    return ", and ".join(dict.fromkeys(filter(None, parts)))
