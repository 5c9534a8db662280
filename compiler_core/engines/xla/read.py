"""Task "read": parses one module, surveys it, and converts it to the StableHLO that jaxlib compiles."""

from __future__ import annotations

import re
import statistics
from pathlib import Path
from typing import Any

from .. import user_code
from ..child import Call
from ..hlo.analysis import devices, input_constraints, survey
from ..hlo.dumps import snapshot
from ..hlo.ir import names, other_versions, sources, text
from ..hlo.ir.module import Module
from ..hlo.transforms import decompositions, elided, legalize, mixed_products, replicas
from ..hlo_protocol import (
    MAX_CALL_DEPTH,
    MAX_COMPILED_DEVICES,
    Devices,
    Reading,
    ReadRequest,
    Survey,
)
from ..snapshots import Store
from ..user_inputs import Refusal, check_node_count, read_values
from . import jaxlib_api, overrides, prepared, protos, symbolic

# Text without a header gets one with this name. XLA would otherwise parse a computation that has a
# signature as a single instruction.
UNNAMED = "graphtriage_unnamed"
_HEADER = re.compile(r"(?m)^\s*HloModule.*")
_RESULT_PATH = re.compile(rb'jax\.result_info = "(?:result)?([.\[][^"]*)"')
_UNKNOWN_HEADER_ATTR = re.compile(r'unexpected attribute "(\w+)"')


def run(call: Call) -> Reading:
    request: ReadRequest = call.arguments
    reading = Reading(phase="parse", problem=None, refusal="", survey=None, direct=False)
    path = call.job / request["path"]

    def reach(phase: Any) -> None:
        reading["phase"] = phase
        call.checkpoint(reading)

    reach("parse")
    try:
        refined = _refine(request, call.job)
        if refined:
            path, reading["was_symbolic"] = call.folder / "static.mlirbc", True
            path.write_bytes(refined.code)
        parsed, translated = _parse(path, request["form"])
    except Refusal as refusal:
        reading["refusal"] = str(refusal)
        return reading
    except jaxlib_api.REJECTIONS as error:
        reading["problem"] = problem = jaxlib_api.problem(error)
        if (
            request["form"] == "hlo"
            and problem["line"]
            and not _HEADER.search(path.read_text("utf-8"))
        ):
            problem["line"] -= 1
        return reading
    reach("survey")
    printed = jaxlib_api.printed(parsed)
    del parsed
    try:
        check_node_count(text.count_instructions(printed), request["max_nodes"])
        module = text.parse(printed)
        _check_depth(module)
    except Refusal as refusal:
        reading["refusal"] = str(refusal)
        return reading
    if request["form"] == "hlo":
        names.restore(module, path.read_text("utf-8"))
        module.name = module.entry_name if module.name == UNNAMED else module.name
    lines_of_code = sources.of(module, printed)
    del printed
    found, legalized = _survey(module, call.folder, lines_of_code)
    reading["survey"], found["translated"] = found, translated
    if request["form"] == "stablehlo":
        _name_results(found, path.read_bytes())
    found["notes"] += [refined.note] if refined else []
    try:
        overrides.save(request, found, call.job, call.folder, refined.names if refined else None)
    except Refusal as refusal:
        reading["refusal"] = str(refusal)
        return reading
    scopes = {i.name: i.scope for i in module.instructions() if i.scope}
    constraints = input_constraints.of_parameters(legalized)
    prepared.write_facts(call.folder, found, constraints, scopes, lines_of_code)
    user_code.write(call.folder, lines_of_code)
    has_tuples = any(parameter.shape.is_tuple for parameter in module.entry.parameters)
    is_untouched = not (found["rewrites"] or translated or has_tuples)
    reading["direct"] = request["form"] == "stablehlo" and is_untouched
    reach("convert")
    try:
        code = path.read_bytes() if reading["direct"] else jaxlib_api.to_stablehlo(legalized)
    except jaxlib_api.REJECTIONS as error:
        reading["problem"] = jaxlib_api.problem(error)
        return reading
    (call.folder / prepared.CODE).write_bytes(code)
    reading["phase"] = "done"
    return reading


def _check_depth(module: Module) -> None:
    depths: dict[str, int] = {}
    for name, computation in module.computations.items():
        callees = (callee for instruction in computation for callee in instruction.callees)
        depths[name] = max((1 + depths.get(callee, 0) for callee in callees), default=0)
    if (depth := depths[module.entry_name]) > MAX_CALL_DEPTH:
        raise Refusal(
            f"Its calls are nested {depth:,} deep, over the limit of {MAX_CALL_DEPTH:,}. "
            "Write the recursion as a loop, or export a part of it."
        )


def _name_results(found: Survey, code: bytes) -> None:
    """Names several results by their paths in what the JAX function returned, if the text has them."""
    paths = [path.decode("utf-8", "replace") for path in _RESULT_PATH.findall(code)]
    if len(set(paths)) == len(paths) == len(found["results"]):
        for result, path in zip(found["results"], paths):
            result["value"]["name"] = path


def _refine(request: ReadRequest, job: Path) -> symbolic.Refined | None:
    code = (job / request["path"]).read_bytes() if request["form"] == "stablehlo" else b""
    if not symbolic.may_apply(code):
        return None
    values = read_values(request["values"], job)
    shapes = {name: list(value.shape) for name, value in values.items()}
    return symbolic.refine(code, {**request.get("shapes", {}), **shapes})


def _parse(path: Path, form: str) -> tuple[Any, bool]:
    """Returns the parsed module, and whether its text had to be translated from another version."""
    if form == "stablehlo":
        return _parse_stablehlo(path.read_bytes())
    if form != "hlo":
        return jaxlib_api.from_proto(protos.module_of(memoryview(path.read_bytes()))), False
    source = elided.marked(path.read_text("utf-8"))
    if not _HEADER.search(source):
        source = f"HloModule {UNNAMED}\n{source}"
    try:
        return jaxlib_api.parse(source), False
    except jaxlib_api.REJECTIONS as error:
        first_error = error
    try:
        return _parse_without_unknown_header(other_versions.translated(source)), True
    except jaxlib_api.REJECTIONS as error:
        # Report the error of the attempt that got further. Only lines count, since translating
        # moves columns.
        if jaxlib_api.problem(error)["line"] > jaxlib_api.problem(first_error)["line"]:
            raise
        raise first_error from None


def _parse_stablehlo(code: bytes) -> tuple[Any, bool]:
    if code.startswith(b"ML\xefR"):
        return jaxlib_api.from_stablehlo(code), False
    source = code.decode()
    translated = other_versions.translated_stablehlo(elided.marked_in_stablehlo(source))
    return jaxlib_api.from_stablehlo(translated.encode()), translated != source


def _parse_without_unknown_header(source: str) -> Any:
    """Parses the text, dropping each header attribute that this XLA rejects.

    Header attributes vary between versions, and none of them changes what is computed.
    """
    while True:
        try:
            return jaxlib_api.parse(source)
        except jaxlib_api.REJECTIONS as error:
            unknown = _UNKNOWN_HEADER_ATTR.search(str(error))
            header = _HEADER.search(source)
            if not unknown or not header or f"{unknown[1]}=" not in header[0]:
                raise
            kept = [part for part in text.split(header[0]) if not part.startswith(f"{unknown[1]}=")]
            if len(kept) == len(text.split(header[0])):
                raise
            source = source[: header.start()] + ", ".join(kept) + source[header.end() :]


def _survey(module: Module, folder: Path, lines_of_code: dict[str, str]) -> tuple[Survey, Module]:
    """Returns the survey and the legalized module.

    Writes the module before and after legalizing.
    """
    left_out = [
        survey.place(i, str(i.shape)) for i in module.instructions() if i.target == elided.TARGET
    ]
    uploaded = elided.restored(module)
    written = elided.with_stubs(module) if left_out else module
    # Passes that add instructions would not keep an earlier compile's schedule up to date.
    written.attrs.pop("is_scheduled", None)
    (folder / prepared.AS_WRITTEN).write_text(str(written), "utf-8")
    missing_ops = _missing_ops(module)
    legalized, rewrites = legalize.rewrite(written, missing_ops)
    (folder / prepared.LEGALIZED).write_text(str(legalized), "utf-8")
    results = survey.results(legalized)
    for result, named in zip(results, survey.results(uploaded.reachable())):
        result["value"], result["source"] = named["value"], named["source"]
    found = Survey(
        name=module.name,
        entry=module.entry_name,
        instructions=sum(len(c.instructions) for c in module.computations.values()),
        computations=len(module.computations),
        snapshot=Store(folder).keep(snapshot.Converter(sources=lines_of_code).json(uploaded)),
        parameters=survey.parameters(module),
        results=results,
        obstacles=survey.obstacles(legalized, module.attrs),
        bounded=survey.bounded(legalized),
        sourceless=survey.sourceless(legalized),
        elided=left_out,
        custom_calls=sorted({i.target for i in legalized.instructions() if i.target}),
        rewrites=dict(rewrites),
        translated=False,
        header_disagrees=survey.header_disagrees(module),
        was_compiled=survey.was_compiled(module),
        uncalled=[name for name in module.computations if name not in legalized.computations],
        given=[],
        unused_values=[],
        notes=[],
        mean_elements=statistics.fmean(each.shape.size for each in legalized.instructions()),
        has_mixed_products=mixed_products.are_in(legalized),
        devices=_prepare_for_its_devices(written, legalized, missing_ops, folder),
        constraints=devices.constraint_sources(module, lines_of_code),
        source=next(filter(None, map(lines_of_code.get, reversed(module.entry.instructions))), ""),
    )
    return found, legalized


def _prepare_for_its_devices(
    written: Module, legalized: Module, missing_ops: set[str], folder: Path
) -> Devices | None:
    needed = devices.of(written, legalized)
    if not needed or needed["count"] > MAX_COMPILED_DEVICES or survey.bounded(legalized):
        return None
    if needed["form"] == "replicated":
        module = replicas.in_place_of_partitions(legalized, "replica_count" in written.attrs)
    else:
        module = legalize.rewrite(written, missing_ops, keep_shardings=True)[0]
    (folder / prepared.PARTITIONED).write_text(str(module), "utf-8")
    return needed


def _missing_ops(module: Module) -> set[str]:
    """Returns the module's opcodes that do not survive the StableHLO round trip in this jaxlib.

    It tries each on a tiny module, since the answer differs between versions.
    """
    missing = set()
    if any(i.opcode == "reshape" and i.shape.is_dynamic for i in module.instructions()):
        code = jaxlib_api.to_stablehlo(
            "e { x = f32[<=4] parameter(0) ROOT y = f32[<=2,2] reshape(x) }"
        )
        if not text.parse(
            jaxlib_api.printed(jaxlib_api.from_stablehlo(code))
        ).entry.root.shape.is_dynamic:
            missing.add("reshape")
    for opcode in {i.opcode for i in module.instructions()} & decompositions.FORMULAS.keys():
        try:
            code = jaxlib_api.to_stablehlo(
                f"e {{ x = f32[2] parameter(0) ROOT y = f32[2] {opcode}(x) }}"
            )
            jaxlib_api.compile_code(jaxlib_api.start("cpu"), code, jaxlib_api.OPTIMISED)
        except jaxlib_api.REJECTIONS:
            missing.add(opcode)
    return missing
