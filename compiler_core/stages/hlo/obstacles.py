"""What keeps a valid module from running here. None of it is the module's fault."""

import re

from compiler_core import phrases
from compiler_core.engines.hlo_protocol import Obstacle
from compiler_core.evidence import Event
from compiler_core.report import Basis
from compiler_core.rules.fingerprint import mask
from compiler_core.stages.hlo.unit import CompilationUnit, ModuleRun, problem_of

_KINDS = {
    "custom call": (Event.NEEDS_CUSTOM_CALL, "The module needs custom calls that are not here"),
    "devices": (Event.NEEDS_DEVICES, "The module needs several devices"),
    "host": (Event.NEEDS_HOST, "The module calls back into the program that made it"),
    "unbounded": (Event.UNBOUNDED_DIMENSION, "The module has dimensions with no bound"),
}
GIVE_SIZES = "Give each open input a shape, by its name or its position (--input 0=2x3)."
_OUT_OF_MEMORY = re.compile(r"(?i)out.of.memory|std::bad_alloc|cannot allocate memory")
EVENTS = (*(event for event, _ in _KINDS.values()), Event.HLO_OUT_OF_MEMORY)


def report(unit: CompilationUnit, found: list[Obstacle]) -> str:
    """Adds the evidence, and returns the first reason."""
    reasons = []
    for kind, (event, headline) in _KINDS.items():
        if places := [obstacle["place"] for obstacle in found if obstacle["kind"] == kind]:
            what = phrases.listing(dict.fromkeys(place["detail"] for place in places))
            reasons.append(f"{headline}: {what}.")
            nodes = [place["node"] for place in places]
            evidence = unit.add(
                event,
                reasons[-1],
                places[0],
                basis=Basis.RULE,
                headline=headline,
                nodes=nodes,
                identity=sorted({mask(place["detail"]) for place in places}),
            )
            if kind == "unbounded" and unit.source.form == "stablehlo":
                evidence.workaround = GIVE_SIZES * (not unit.context.options.input_shapes)
    return reasons[0] if reasons else ""


def too_large(unit: CompilationUnit, run: ModuleRun, what: str) -> str:
    """Adds evidence if the run lacked memory, and returns the reason. `what` is its subject."""
    if run.observed and run.observed["needed_bytes"]:
        needed, room = (phrases.size(run.observed[key]) for key in ("needed_bytes", "room_bytes"))
        headline = f"{what} takes {needed} of memory, and there is room for {room}"
    elif is_out_of_memory(problem_of(run)):
        headline = f"{what} takes more memory than XLA could allocate here"
    else:
        return ""
    message = f"{headline}.\n{problem_of(run)}".strip()
    unit.add(Event.HLO_OUT_OF_MEMORY, message, headline=headline, gist="memory")
    return f"{headline}."


def is_out_of_memory(said: str) -> bool:
    """True for a failed allocation. A kernel with too much shared memory is the compiler's fault."""
    return bool(_OUT_OF_MEMORY.search(said))
