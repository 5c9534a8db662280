"""Task "trace": turns a recorded compile into passes, snapshots, fusions and buffers."""

from __future__ import annotations

import re

from ..child import LOG, Call
from ..hlo.analysis import buffers, collectives, flops, optimised, roundtrip_diff, survey
from ..hlo.dumps import pass_log, recording
from ..hlo.dumps.dump_files import Reader
from ..hlo.ir import text
from ..hlo.ir.builder import original_name
from ..hlo.ir.module import Module
from ..hlo_protocol import Place, TraceRequest, XlaTrace
from . import prepared, recorder

_NAMED = re.compile(r'op_name="([^"]+)"|loc\("([^"]+)"|%([\w.-]+)|instruction:? ([\w.-]+)')


def run(call: Call) -> XlaTrace:
    """Reads the recording of task "run", or that of TensorFlow's task "as_written"."""
    request: TraceRequest = call.arguments
    folder, source = call.job / request["run"], call.job / request["module"]
    upload = prepared.Prepared(source)
    scopes = upload.scopes
    is_of_a_gpu = request["device"] == "gpu"
    log = pass_log.read(folder / LOG, first_thread_only=is_of_a_gpu)
    dumps = recording.files_in(folder, first_only=is_of_a_gpu)
    # A GPU's compile that fails in code generation leaves the optimised module only as a dump.
    finished = [
        path for path in dumps if is_of_a_gpu and path.name.endswith("after_optimizations.txt")
    ]
    failed = log.blame_last(request["failure"]) if request["failure"] and not finished else None
    rows = [row for row in log.rows if row["name"] != recorder.HOOK_PASS]
    trace = XlaTrace(
        passes=rows,
        failed_pass=failed["name"] if failed else "",
        rejected_input=bool(request["failure"]) and log.ends_at_the_first_check,
        culprit=None,
        inserted=[],
        route_changes=[],
        optimised="",
        fusions=[],
        buffers=[],
        live_bytes=[],
        at_peak=[],
        by_shape=[],
        further_flops=0,
        library_calls={},
        snapshots_dropped=0,
        collectives=[],
        gathered=[],
        rematerialised=[],
    )
    reader = Reader(call.folder, scopes)
    if request["message"]:
        trace["culprit"] = _named(
            request["message"], text.read(source / prepared.AS_WRITTEN), scopes
        )
    final = next(filter(None, map(reader.module, [folder / recorder.OPTIMISED, *finished])), None)
    if final:
        trace["optimised"], trace["fusions"] = reader.keep(final), optimised.fusions(final)
        trace["library_calls"], profile = optimised.library_calls(final), buffers.profile(final)
        trace["buffers"] = buffers.largest(buffers.owners(final), scopes, upload.sources)
        trace["at_peak"] = buffers.largest(profile.at_peak, scopes, upload.sources)
        trace["by_shape"] = buffers.by_shape(profile.at_peak, scopes, upload.sources)
        trace["further_flops"] = flops.in_later_iterations(final)
        trace["live_bytes"] = buffers.sampled(profile.live_bytes)
    if final and request["partitioned"] and (devices := upload.survey.get("devices")):
        trace["collectives"] = collectives.of(final, upload.sources)
        if devices["form"] == "annotated":
            trace["gathered"] = collectives.gathered_parameters(final, upload.parameters)
        with (folder / LOG).open(encoding="utf-8", errors="replace") as lines:
            trace["rematerialised"] = collectives.rematerialised(lines)
    for path in (path for path in dumps if path.name.endswith(".before_optimizations.txt")):
        received = None if request["direct"] else reader.module(path)
        if received:
            sent = upload.module(request["partitioned"])
            trace["route_changes"] = roundtrip_diff.between(sent, received)
    call.checkpoint(trace)
    trace["inserted"] = recording.add_snapshots(rows, folder, reader, first_only=is_of_a_gpu)
    trace["snapshots_dropped"] = reader.store.dropped
    return trace


def _named(message: str, upload: Module, scopes: dict[str, str]) -> Place | None:
    """Returns the upload's instruction that an error message names, if any.

    The StableHLO round trip renumbers instructions, but keeps the upload's name as the op_name.
    """
    instructions = {instruction.name: instruction for instruction in upload.instructions()}
    found = sorted(_NAMED.finditer(message), key=lambda match: match.lastindex or 0)
    for name in (original_name(match[match.lastindex or 0]) for match in found):
        if name in instructions:
            place = survey.place(instructions[name], str(instructions[name])[:400])
            place["scope"] = scopes.get(name, "")
            return place
    return None
