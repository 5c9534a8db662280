"""The pad stage: does a module with bounded dimensions give the right answer at every size?"""

import math
from dataclasses import dataclass

from compiler_core import phrases
from compiler_core.engines import hlo_protocol
from compiler_core.engines.hlo_protocol import PADDER, Bounded, Case, Padding, Result
from compiler_core.engines.protocol import Distance
from compiler_core.evidence import Event
from compiler_core.report import Basis, SizeRun, StageStatus
from compiler_core.rules.fingerprint import mask
from compiler_core.sandbox import Ending, Outcome
from compiler_core.stages.context import cause_of_death, first_line
from compiler_core.stages.differential import tolerance
from compiler_core.stages.differential.compare import describe
from compiler_core.stages.differential.explanations import NANS_FROM_ROUNDING
from compiler_core.stages.hlo import failures, obstacles
from compiler_core.stages.hlo.compile import Compiled
from compiler_core.stages.hlo.runner import output_of
from compiler_core.stages.hlo.unit import CompilationUnit, problem_of

TIME_SHARE = 0.6
STATIC_NOT_FINITE = "On these inputs the static build is itself not finite."
NOT_POISONED = "The padding could not be filled with other values."
FAULTS = {
    "leak": (Event.PADDING_LEAK, "Result {} depends on what lies in the padding"),
    "wrong size": (Event.WRONG_RESULT_SIZE, "Result {} comes back with the wrong size"),
    "differs": (Event.BOUNDED_RESULT_DIFFERS, "Result {} differs from that of a static build"),
    "failed": (Event.BOUNDED_RUN_FAILED, "The module fails at a size within its bounds"),
}


@dataclass
class Sizes:
    case: Case | None = None  # Inputs for which the module is known to be defined.
    stopped_by: str = ""


def run(unit: CompilationUnit, compiled: Compiled) -> Sizes:
    context = unit.context
    if not unit.survey["bounded"]:
        context.conclude("pad", StageStatus.OK, "No dimension is bounded.")
        return Sizes()
    _report_sourceless(unit)
    if compiled.stopped_by:
        context.conclude("pad", StageStatus.SKIPPED, f"{_found(unit)} {compiled.stopped_by}")
        return Sizes()
    context.progress("pad", "Running at several sizes, with poison in the padding")
    with context.timing("pad"):
        request = {"module": unit.folder, "device": unit.device}
        seconds = context.job.seconds_left * TIME_SHARE
        outcome = context.job.call("pad", request, Padding, seconds, gpu=unit.device == "gpu")
    tried = outcome.observed["runs"] if outcome.observed else []
    judged = [_judge(unit, one, outcome) for one in tried]
    unit.module.size_runs = [row for row, _ in judged]
    changes = compiled.trace["route_changes"] if compiled.trace else []
    lost = [
        name for change in changes if change["kind"] == "made static" for name in change["names"]
    ]
    for status, (event, headline) in FAULTS.items():
        faulty = [(row, result) for row, result in judged if row.status == status]
        if faulty and lost:
            cause = f"{phrases.listing(lost)} lost a bounded dimension on the way, which may be the cause"
            unit.add(
                Event.ROUTE_LIMIT, f"At {faulty[0][0].label}. {faulty[0][0].note}\nBut {cause}."
            )
        elif faulty:
            _report_fault(unit, event, headline, faulty)
    sizes = _conclude(unit, outcome)
    if compiled.rejects_a_bounded_parameter:
        _report_rejection(unit, problem_of(compiled.run))
    return sizes


def _found(unit: CompilationUnit) -> str:
    shapes = dict.fromkeys(value.shape for value in unit.module.bounded)
    return f"Bounded: {phrases.listing(shapes, 3)}."


def _report_sourceless(unit: CompilationUnit) -> None:
    places = unit.survey["sourceless"]
    # If the padder failed, its finding lists them already.
    if places and not any(e.pass_name == PADDER for e in unit.context.evidence):
        message, nodes = failures.describe_sourceless(unit), [place["node"] for place in places]
        unit.add(
            Event.SOURCELESS_DIMENSION,
            message,
            places[0],
            basis=Basis.RULE,
            gist="no source",
            nodes=nodes,
        )


def _judge(
    unit: CompilationUnit, tried: hlo_protocol.SizeRun, outcome: Outcome[Padding]
) -> tuple[SizeRun, Result | None]:
    """Returns the report's row for one size, and the result that is wrong at it."""
    row = SizeRun(
        label=tried["label"],
        status="not run",
        shapes=tried["shapes"],
        static_shapes=tried["static_shapes"],
    )
    has_static = bool(tried["static_shapes"])
    died = tried["phase"] == "bounded" and outcome.ending is Ending.CRASH
    results = {result["value"]["name"]: result for result in unit.survey["results"]}
    # At size 0 most ops are undefined, and only a static build shows that these are not.
    case = tried["case"]
    sizes = [*case["sizes"], *case["size_values"].values(), *tried["computed_sizes"]]
    if tried["impossible"]:
        row.note = f"The module is not defined here: {tried['impossible']}."
    elif not has_static and 0 in sizes:
        row.note = f"It may not be defined here. No static build: {tried['no_static_build']}."
    elif died or tried["problem"]:
        said = tried["problem"]["message"] if tried["problem"] else cause_of_death(outcome)
        is_its_own = has_static and not obstacles.is_out_of_memory(said)
        row.status = "failed" if is_its_own else "not run"
        row.note = first_line(said) or f"The process ended with {outcome.how_it_died()}."
    elif tried["phase"] != "done":
        row.note = "A limit was reached."
    elif has_static and (wrong := _with_the_wrong_size(unit, tried, row)):
        return row, wrong
    elif tried["leaks"]:
        leak = tried["leaks"][0]
        row.status = "leak"
        row.note = f"With {tried['poisons'][0]} in the padding instead of zeros: {describe(leak)}"
        return row, results[leak["name"]]
    elif tried["untested"]:
        row.status = "not tested"
        row.note = f"{tried['untested']}. No static build: {tried['no_static_build']}."
    elif not has_static:
        row.status, row.note = "no leak", f"No static build: {tried['no_static_build']}."
    else:
        return row, _with_wrong_values(unit, tried, row)
    return row, None


def _with_the_wrong_size(
    unit: CompilationUnit, tried: hlo_protocol.SizeRun, row: SizeRun
) -> Result | None:
    results = unit.survey["results"]
    for result, got, right in zip(results, tried["shapes"], tried["static_shapes"], strict=True):
        dimensions = zip(got, right, result["value"]["dynamic"], strict=False)
        if not result["random"] and any(a != b for a, b, dynamic in dimensions if dynamic):
            row.status = "wrong size"
            row.note = (
                f"Its shape is {phrases.shape(got)}; a static build gives {phrases.shape(right)}."
            )
            return result
    return None


def _with_wrong_values(
    unit: CompilationUnit, tried: hlo_protocol.SizeRun, row: SizeRun
) -> Result | None:
    row.status = "match"
    for result, found in zip(unit.survey["results"], tried["distances"], strict=True):
        perturbed = [moved for moved in tried["noise"] if moved["name"] == found["name"]]
        factor = tolerance.NOISE_FACTORS[16]
        noise = factor * max(map(tolerance.effect_of, perturbed), default=0)
        element_noise = factor * max((moved["element_error"] for moved in perturbed), default=0)
        on_a_gpu = unit.device == "gpu"
        allowed = tolerance.allowed(output_of(result), found["reference_dtype"], on_a_gpu=on_a_gpu)
        if not tolerance.exceeds(found, allowed, noise, element_noise):
            if found["made_finite"]:
                row.status, row.note = "not tested", f"{describe(found)} {STATIC_NOT_FINITE}"
            elif row.status == "match" and (note := _why_not_compared(found, allowed)):
                row.status, row.note = "no leak", f"Sizes match. {note}"
            continue
        # Padding that is filled with an initial value other than the identity is really wrong.
        if tried["several_answers"] or result["random"] or set(result["unordered"]) - {"reduce"}:
            if row.status == "match":
                row.status = "no leak"
                row.note = "Sizes match. The values have more than one right answer."
        elif any(moved["error"] is None for moved in perturbed):
            row.status, row.note = "not tested", f"{describe(found)} {NANS_FROM_ROUNDING.text}"
        else:
            row.status, row.note = "differs", describe(found)
            return result
    if row.status == "match" and not tried["was_poisoned"]:
        row.note = NOT_POISONED
    return None


def _why_not_compared(found: Distance, allowed: float) -> str:
    if tolerance.exceeds(found, allowed):
        return "The values differ, but within the measured rounding noise."
    if math.prod(found["reference_shape"]) and not found["compared"]:
        return "All values of a result are NaN or infinite, in the static build too."
    return ""


def _report_fault(
    unit: CompilationUnit, event: Event, headline: str, faulty: list[tuple[SizeRun, Result | None]]
) -> None:
    result = faulty[0][1]
    headline = headline.format(result["value"]["name"] if result else "")
    lines = [f"{headline}.", *(f"At {row.label}. {row.note}" for row, _ in faulty[:6])]
    evidence = unit.add(
        event,
        "\n".join(lines),
        result["source"] if result else None,
        basis=Basis.VERIFIED,
        headline=headline,
        gist=event.name,
    )
    if event in (Event.WRONG_RESULT_SIZE, Event.BOUNDED_RESULT_DIFFERS):
        evidence.pass_name = PADDER
        passes = unit.context.report.passes
        evidence.passes = [p for p in passes if (p.name, p.route) == (PADDER, "stablehlo")]


def _conclude(unit: CompilationUnit, outcome: Outcome[Padding]) -> Sizes:
    context, rows = unit.context, unit.module.size_runs
    tried = outcome.observed["runs"] if outcome.observed else []
    made = [
        one["case"]
        for one, row in zip(tried, rows, strict=True)
        if row.status not in ("not run", "failed")
    ]
    faulty = any(row.status in FAULTS for row in rows)
    if said := problem_of(outcome):
        unit.add(
            Event.OWN_ERROR,
            f"The wrapper that passes the sizes does not compile.\n{said}",
            identity=["wrapper", mask(said)],
        )
    elif not outcome.finished and not (rows and rows[-1].status == "failed"):
        context.add_stop(outcome, "Running at other sizes", Event.SIZES_NOT_RUN)
    elif not faulty:
        _report_gaps(unit, len(made))
    status = StageStatus.FAILED if faulty else StageStatus.OK if made else StageStatus.SKIPPED
    context.conclude("pad", status, f"{_found(unit)} {_summarise_sizes(rows)}")
    return Sizes(made[0]) if made else Sizes(stopped_by="No size could be run.")


def _report_gaps(unit: CompilationUnit, made: int) -> None:
    rows = unit.module.size_runs
    # One is enough for a module whose sizes are constants, which a static build shows.
    is_constant = len(rows) == 1 and bool(rows[0].static_shapes)
    if made < (1 if is_constant else 2):
        said, gaps = "Too few sizes could be run.", [r for r in rows if r.status != "match"]
    else:
        said, gaps = (
            "Not every size could be tested.",
            [r for r in rows if r.status == "not tested"],
        )
    if gaps:
        reasons = (f"At {row.label}. {row.note}" for row in gaps)
        unit.add(Event.SIZES_NOT_RUN, "\n".join([said, *reasons]))


def _summarise_sizes(rows: list[SizeRun]) -> str:
    made = [row for row in rows if row.status not in ("not run", "not tested")]
    tried = phrases.count(len(made), "size")
    if faulty := [row.label for row in rows if row.status in FAULTS]:
        return f"The results are wrong at {len(faulty)} of {tried} tried ({'; '.join(faulty[:4])})."
    if not made:
        return "The results could not be checked at any size."
    if untested := sum(row.status == "not tested" for row in rows):
        return f"The results could not be checked at {untested} of {len(made) + untested} sizes."
    if unmatched := sum(row.status != "match" for row in made):
        return (
            f"The padding does not leak at any of {tried} tried, but at {unmatched} of them "
            "the values could not be compared with a static build."
        )
    right = f"The results are right at all {tried} tried: each matches a static build"
    if any(row.note == NOT_POISONED for row in made):
        return f"{right}. {NOT_POISONED}"
    return f"{right}, whatever the padding."


def _report_rejection(unit: CompilationUnit, said: str) -> None:
    parameters = [value for value in unit.survey["bounded"] if value["role"] == "parameter"]
    held = _summarise_sizes(unit.module.size_runs)
    lines = [
        *map(_two_byte_counts, parameters[:4]),
        "One side counts the sizes and the other does not, which is why an error names both numbers.",
        f"Run with the sizes passed apart, {held[0].lower()}{held[1:]}",
        failures.tidy(said),
    ]
    unit.add(
        Event.BOUNDED_PARAMETER_REJECTED,
        "\n".join(lines),
        headline=f"The runtime rejects the bounded parameter {parameters[0]['name']}",
        gist="bounded parameter",
        op="parameter",
        nodes=[value["name"] for value in parameters],
    )


def _two_byte_counts(value: Bounded) -> str:
    data, sizes = value["data_bytes"], value["metadata_bytes"]
    return (
        f"Parameter {value['name']} is {value['shape']}: {data:,} bytes of data at its bound, and "
        f"{sizes} for the sizes of its {phrases.count(value['rank'], 'dimension')}, {data + sizes:,} in all."
    )
