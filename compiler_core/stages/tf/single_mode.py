"""Take a graph through the stages in one mode."""

from functools import partial

from compiler_core.stages import compile_cost, node_sources
from compiler_core.stages.context import CheckContext, StagedModel
from compiler_core.stages.tf import cluster, compile, execute, gpu, load, pad, runs, speed  # noqa: A004


def check(
    context: CheckContext,
    model: StagedModel,
    *,
    record: bool = True,
    known_pass: str | None = None,
    without_xla_marks: bool = False,
) -> runs.InitialRuns | None:
    """Returns its runs, or None if it could not be run. `backends.Check` describes the arguments."""
    values, initial = model.values or model.upload.recorded_values, None
    loaded = load.run(context, model.upload, values, without_xla_marks)
    if loaded and (context.options.device != "gpu" or gpu.find_device(context)):
        initial = runs.make(context, *loaded, record=record)
        _run_stages(context, initial, record, known_pass)
    if record:
        time_compile = partial(speed.compile_cpu_seconds, initial)
        compile_cost.check(context, context.report.compile_seconds or 0, time_compile)
    context.mark_given(load.given(context, loaded[0] if loaded else None, bool(values)))
    if loaded:
        node_sources.add(context.evidence, context.job.folder / loaded[1])
    return initial


def _run_stages(
    context: CheckContext, initial: runs.InitialRuns, record: bool, known_pass: str | None
) -> None:
    compilation = compile.Compilation(None)
    if record:
        compilation = compile.run(context, initial)
        cluster.run(context, initial, compilation)
    context.progress("pad", "Looking at the other sizes")
    results = execute.run(context, initial, compilation, known_pass)
    pad.run(context, initial, results.differing, results.shape_only)
