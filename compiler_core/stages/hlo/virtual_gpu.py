"""Compile a module with XLA's GPU compiler for a card that is not there, and decide whether it fits."""

import re
from collections import Counter

from compiler_core import gpu_cards, phrases
from compiler_core.engines.hlo_protocol import GPU_COMPILER, XlaTrace
from compiler_core.evidence import Event, Evidence
from compiler_core.gpu_cards import Card
from compiler_core.report import GpuCompile, Memory, PassOutcome, Route
from compiler_core.sandbox import Ending
from compiler_core.stages.context import CheckContext, first_line
from compiler_core.stages.hlo import failures, memory
from compiler_core.stages.hlo.unit import (
    CompilationUnit,
    ModuleRun,
    failure_of,
    phase_of,
)

TIME_SHARE = 0.5
SHOWN_BUFFERS = 5
# A real card would not have these failures.
_NEEDS_A_REAL_CARD = re.compile(
    r"(?i)deviceless|without (a|the) (device|gpu)|stream.?exec|autotun|ptxas|libdevice|no device"
)


def card_for(context: CheckContext, versions: dict[str, str]) -> Card | None:
    """Returns the card to compile for, given the XLA engine's versions. If there is none, it says why."""
    asked = context.options.virtual_gpu
    card = gpu_cards.find(asked)
    if card and GPU_COMPILER in versions:
        context.report.notes.append(
            f"The {card.name} is virtual: XLA compiled for it with autotuning off, and nothing ran on it."
        )
        return card
    why = f"XLA's GPU compiler is not installed: {gpu_cards.INSTALL}"
    if gpu_cards.is_a_name(asked):
        headline = "XLA's GPU compiler is not installed"
        context.evidence.append(
            Evidence(Event.NOT_COMPILED_FOR_THE_GPU, why, headline=headline, gist="not installed")
        )
    elif asked:
        # A compute capability also asks for Grappler's passes alone, which need neither.
        known = phrases.listing((each.name for each in gpu_cards.CARDS), len(gpu_cards.CARDS))
        why = why if card else f"The cards are {known}."
        context.report.notes.append(f"XLA did not compile for the virtual GPU {asked}. {why}")
    return None


def run(unit: CompilationUnit, card: Card, compiles_on_the_cpu: bool) -> None:
    context = unit.context
    context.progress("compile", f"Compiling for a virtual {card.name}")
    build = unit.optimised(
        device="gpu", form="plain", virtual_gpu=card.target_config(), partitioned=True
    )
    with context.timing("compile"):
        compiled = unit.run(build, share=TIME_SHARE, record=True, execute=False)
        message, has_crashed = failure_of(compiled), compiled.ending is Ending.CRASH
        trace, passes = unit.trace(
            compiled, Route.STABLEHLO, message, phase_of(compiled) == "compile", build
        )
    for outcome in passes:
        outcome.device = f"virtual {card.name}"
    row = _row(unit, card, compiled, trace)
    context.report.gpu_compiles.append(row)
    if row.memory and row.memory.assigned:
        if row.memory.peak_bytes > card.memory_bytes:
            _report_too_large(unit, card, row.memory)
    elif compiled.finished and not message:
        row.failure = "It compiled, but its memory could not be read."
    elif not message:
        stop = context.add_stop(compiled, f"The compile for a virtual {card.name}", Event.OWN_ERROR)
        row.failure = first_line(stop.message)
    else:
        row.failure = first_line(failures.tidy(message))
        blames_the_module = compiles_on_the_cpu and not has_crashed and _is_portable(unit)
        _report_failure(unit, card, message, trace, passes, blames_the_module)


def _row(unit: CompilationUnit, card: Card, run: ModuleRun, trace: XlaTrace | None) -> GpuCompile:
    devices = unit.survey.get("devices")
    row = GpuCompile(
        card=card.name,
        card_bytes=card.memory_bytes,
        item=unit.module.name,
        devices=devices["count"] if devices else 1,
    )
    if trace and run.observed:
        row.memory = memory.of(run.observed, trace)
        row.fusions = dict(Counter(fusion["kind"] for fusion in trace["fusions"]).most_common())
        row.library_calls = trace["library_calls"]
    return row


def _is_portable(unit: CompilationUnit) -> bool:
    """False if it was written or already compiled for one platform, or has bounded dimensions."""
    survey = unit.survey
    obstacles = [o for o in survey["obstacles"] if o["kind"] != "devices" or not survey["devices"]]
    calls = [name for name in survey["custom_calls"] if not name.startswith(("SPMD", "xla.sdy."))]
    return not (calls or obstacles or survey["bounded"] or unit.was_compiled_before)


def _report_failure(
    unit: CompilationUnit,
    card: Card,
    message: str,
    trace: XlaTrace | None,
    passes: list[PassOutcome],
    blames_the_module: bool,
) -> None:
    failed_pass = trace["failed_pass"] if trace else ""
    where = f"in {failed_pass}" if failed_pass else "after the passes" if passes else "at its start"
    if blames_the_module and passes and not _NEEDS_A_REAL_CARD.search(message):
        evidence = failures.add(unit, Event.FAILS_ON_THE_GPU, message, trace, passes)
        evidence.headline = f"XLA's compile for the {card.name} fails {where}"
        evidence.message = f"{evidence.headline}.\n{evidence.message.partition(chr(10))[2]}"
    else:
        headline = f"The compile for a virtual {card.name} stopped {where}"
        said = f"{headline}.\n{failures.tidy(message)}"
        unit.add(Event.NOT_COMPILED_FOR_THE_GPU, said, headline=headline, gist=first_line(message))


def _report_too_large(unit: CompilationUnit, card: Card, needed: Memory) -> None:
    peak, room = phrases.size(needed.peak_bytes), phrases.size(card.memory_bytes)
    headline = f"It needs {peak} of memory, and the {card.name} has {room}"
    live = [
        f"  {phrases.size(b.bytes)}: {b.shape} {b.origin or b.name} {b.source}".rstrip()
        for b in needed.at_peak[:SHOWN_BUFFERS]
    ]
    is_state = needed.argument_bytes + needed.output_bytes > needed.temp_bytes
    parts = "arguments and results" if is_state else "temporaries"
    unit.add(
        Event.DOES_NOT_FIT_THE_GPU,
        "\n".join([f"{headline}. Most of it is {parts}.", "Live at the peak:", *live]),
        headline=headline,
        gist=card.name,
        source=next((buffer.source for buffer in needed.at_peak if buffer.source), ""),
    )
