"""The execute stage: the graph in the user's mode, against the reference."""

from compiler_core.evidence import Event
from compiler_core.report import Basis, OutputStatus, StageStatus
from compiler_core.stages.context import CheckContext
from compiler_core.stages.differential import checks
from compiler_core.stages.differential.classify import classify
from compiler_core.stages.tf import dropped_checks
from compiler_core.stages.tf.blame import Blame
from compiler_core.stages.tf.compile import Compilation
from compiler_core.stages.tf.executor import ran_cleanly
from compiler_core.stages.tf.runner import GraphRunner
from compiler_core.stages.tf.runs import InitialRuns


def run(
    context: CheckContext,
    runs: InitialRuns,
    compilation: Compilation,
    known_pass: str | None = None,
) -> checks.Results:
    context.progress("execute", "Comparing with the unoptimised graph")
    runner = GraphRunner.of(context, runs, compilation)
    with context.timing("execute"):
        Blame(runner, known_pass).report_failures()
        dropped_checks.report(context, runs)
        results = checks.run(classify(runner), known_pass)
    _fill_targets(context, runs, results)
    _conclude(runner, results)
    return results


def _fill_targets(context: CheckContext, runs: InitialRuns, results: checks.Results) -> None:
    targets = {target.name: target for target in context.report.targets}
    timings = runs.optimised.observed["step_seconds"] if runs.optimised.observed else {}
    for number, trial in enumerate(runs.executor.trials):
        if trial["kind"] == "main":
            target = targets[trial["target"]]
            target.outputs = results.rows.get(number, [])
            target.probes = results.probes.get(number, [])
            target.optimised_seconds = timings.get(target.name)


def _conclude(runner: GraphRunner, results: checks.Results) -> None:
    context, executor = runner.context, runner.executor
    ran = {executor.trials[number]["target"] for number in executor.completed}
    if not ran:
        reason = "The unoptimised graph did not run, so there is nothing to compare with."
        context.conclude("execute", StageStatus.SKIPPED, reason)
    elif not ran_cleanly(runner.optimised, set(executor.completed)):
        reason = "The unoptimised graph ran, but the optimised graph did not."
        context.conclude("execute", StageStatus.FAILED, reason)
    else:
        names = (target.name for target in context.report.targets)
        checks.conclude(runner, results, not_run=[f"'{name}'" for name in names if name not in ran])
        if context.stage("execute").status is StageStatus.OK:
            _verify_recovered_failures(context)


def _verify_recovered_failures(context: CheckContext) -> None:
    """Marks a failed pass as verified harmless if the run in which it failed gave the right results."""
    verified = {
        target.name
        for target in context.report.targets
        if any(check.status is OutputStatus.MATCH for check in target.outputs)
    }
    for evidence in context.evidence:
        failed = evidence.passes[0] if evidence.event is Event.PASS_FAILED else None
        if failed and failed.device == context.report.device and failed.target in verified:
            evidence.basis = Basis.VERIFIED
