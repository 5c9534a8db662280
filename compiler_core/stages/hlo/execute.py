"""The execute stage: the module as XLA compiles it, against the module with its optional passes off."""

from compiler_core.evidence import Event
from compiler_core.report import Basis, Fed, StageStatus, Target
from compiler_core.rules.fingerprint import mask
from compiler_core.sandbox import Ending
from compiler_core.stages.context import first_line
from compiler_core.stages.differential import checks
from compiler_core.stages.differential.classify import classify
from compiler_core.stages.differential.compare import Comparison
from compiler_core.stages.differential.reporting import attribute_failure, find_faulty_pass
from compiler_core.stages.differential.runner import NotRun
from compiler_core.stages.hlo import failures, obstacles, other_inputs
from compiler_core.stages.hlo.compile import Compiled
from compiler_core.stages.hlo.pad import Sizes
from compiler_core.stages.hlo.runner import TIME_SHARE, TRIAL, ModuleRunner
from compiler_core.stages.hlo.unit import (
    CompilationUnit,
    ModuleRun,
    has_results,
    phase_of,
    problem_of,
)


def run(
    unit: CompilationUnit, compiled: Compiled, sizes: Sizes, known_pass: str | None = None
) -> None:
    context = unit.context
    if stopped_by := compiled.stopped_by or sizes.stopped_by:
        context.conclude("execute", StageStatus.SKIPPED, stopped_by)
        return
    context.progress("execute", "Comparing with the unoptimised module")
    with context.timing("execute"):
        optimised = compiled.run
        if unit.survey["bounded"]:
            optimised = unit.run(unit.optimised(), sizes.case, keep=True, share=TIME_SHARE)
        if optimised.observed and has_results(optimised):
            runner = ModuleRunner(unit, compiled.passes, optimised.observed["case"])
            _compare(runner, optimised, known_pass)
        else:
            _report_failed_run(
                ModuleRunner(unit, compiled.passes, sizes.case), optimised, known_pass
            )
    if compiled.rejects_a_bounded_parameter:
        wrapped = context.stage("execute").reason
        reason = f"The runtime rejects the module as it is. With its sizes passed apart: {wrapped}"
        context.conclude("execute", StageStatus.FAILED, reason)


def _report_failed_run(runner: ModuleRunner, optimised: ModuleRun, known_pass: str | None) -> None:
    unit, context = runner.unit, runner.context
    if reason := obstacles.too_large(unit, optimised, "Running it"):
        context.conclude("execute", StageStatus.SKIPPED, reason)
        return
    failed = bool(problem_of(optimised)) or optimised.ending is Ending.CRASH
    if failed:
        runner.reference = unit.run(unit.unoptimised(), runner.case, keep=True, share=TIME_SHARE)
    reference_ran = runner.reference and has_results(runner.reference)
    event = Event.HLO_OPTIMISED_RUN_FAILED if reference_ran else Event.HLO_RUN_FAILED
    if said := failures.tidy(problem_of(optimised)):
        evidence = unit.add(
            event, said, gist=said, headline="The optimised module fails when it is run"
        )
    else:
        evidence = context.add_stop(optimised, "The optimised run", event)
    if reference_ran and phase_of(optimised) == "run":
        evidence.basis = Basis.VERIFIED
        comparison = Comparison(runner)
        if faulty := find_faulty_pass(comparison, lambda run: bool(run.completed), known_pass):
            attribute_failure(comparison, evidence, faulty, "makes the module fail", [TRIAL])
    context.conclude("execute", StageStatus.FAILED, first_line(evidence.message))


def _compare(unmeasured: ModuleRunner, optimised: ModuleRun, known_pass: str | None) -> None:
    unit = unmeasured.unit
    if optimised.ending is Ending.CRASH:
        unit.context.add_stop(optimised, "A repeat of the optimised run", Event.HLO_RUN_FAILED)
    runner = _with_any_reference(unmeasured, optimised)
    if isinstance(runner, NotRun):
        _add_target(unit, optimised)
        _report_missing_reference(unit, runner)
        return
    comparison = classify(runner)
    comparison, optimised = (
        other_inputs.on_the_inputs_given_up(runner, optimised, comparison)
        or other_inputs.on_positive_inputs(runner, comparison)
        or (comparison, optimised)
    )
    target = _add_target(unit, optimised)
    if runner.reference and runner.reference.observed and not runner.is_across_devices:
        target.baseline_seconds = runner.reference.observed["step_seconds"]
    results = checks.run(comparison, known_pass)
    target.outputs = results.rows.get(TRIAL, [])
    target.probes = results.probes.get(TRIAL, [])
    checks.conclude(runner, results)


def _with_any_reference(unmeasured: ModuleRunner, optimised: ModuleRun) -> ModuleRunner | NotRun:
    """Falls back to the CPU for the reference, which may not fit on the GPU without fusion."""
    runner = unmeasured.with_reference_for(optimised)
    if not isinstance(runner, NotRun) or unmeasured.unit.device == "cpu":
        return runner
    across = unmeasured.against_the_cpu()
    if isinstance(across, NotRun):
        return runner
    note = "The unoptimised module did not run on the GPU, so the only reference is the CPU's."
    unmeasured.unit.module.notes.append(note)
    return across


def _report_missing_reference(unit: CompilationUnit, missing: NotRun) -> None:
    assert missing.failed
    if said := failures.tidy(problem_of(missing.failed)):
        message = f"With the optional passes off: {said}"
        unit.add(Event.HLO_RUN_FAILED, message, identity=[mask(said)])
    elif not obstacles.too_large(unit, missing.failed, "Running it unoptimised"):
        unit.context.add_stop(missing.failed, "The unoptimised run", Event.HLO_RUN_FAILED)
    reason = "The optimised module ran, but there is no unoptimised run to compare it with."
    unit.context.conclude("execute", StageStatus.SKIPPED, reason)


def _add_target(unit: CompilationUnit, optimised: ModuleRun) -> Target:
    observed = optimised.observed
    assert observed
    declared = (
        [None if d else n for n, d in zip(p["sizes"], p["dynamic"], strict=True)]
        for p in unit.survey["parameters"]
    )
    target = Target(
        name="",
        fed=[
            Fed(**fed, declared_shape=shape)
            for fed, shape in zip(observed["fed"], declared, strict=True)
        ],
        fetched=[result["value"]["name"] for result in unit.survey["results"]],
        optimised_seconds=observed["step_seconds"],
        xla_compile_seconds=observed["compile_seconds"],
    )
    unit.context.report.targets.append(target)
    return target
