"""Builds the sentences that the text and Markdown reports share."""

from collections.abc import Iterator

from compiler_core import compile_time, phrases, triggers
from compiler_core.report import (
    CheckStatus,
    File,
    Finding,
    GpuCompile,
    Log,
    Mode,
    ModeResult,
    Module,
    Outcome,
    Report,
    Role,
    Severity,
    Verdict,
)

MAX_COMPILE_ROWS, MAX_GPU_COMPILES, MAX_BOUNDARIES = 10, 10, 3
NOTABLE_COMPILE_SECONDS = 2


def facts(report: Report) -> Iterator[str]:
    """Yields the sentences that close a report: its compiles, files, inputs, modules and notes."""
    yield from (row.reason for row in report.budgets if row.status is not CheckStatus.FAILED)
    yield from _compile_time(report)
    yield from _boundaries(report)
    yield from _compiles(report)
    yield from _files(report)
    yield from what_was_fed(report)
    if report.log and report.log.versions:
        yield f"The log names {phrases.listing(map(' '.join, report.log.versions.items()), 10)}."
    if report.log and report.log.environment:
        yield f"The advice is for what the log shows: {phrases.listing(report.log.environment)}."
    if report.log and (ranks := ranks_by_outcome(report.log)):
        yield f"Ranks ({ranks})."
    if report.rests_on_rules_alone:
        yield "Nothing was run. Give the graph or the HLO, with this log as --log, to verify the verdict."
    for module in report.modules:
        if len(report.modules) == 1:
            yield from _about(module, report)
        elif is_notable(module):
            yield from (f"{module.name}: {fact}" for fact in _about(module, report))
    for row in report.gpu_compiles[:MAX_GPU_COMPILES]:
        yield f"{row.item} on a virtual {row.card}: {' '.join(of_a_gpu_compile(row))}"
    yield from (f"Note: {note}" for note in report.notes)


def ranks_by_outcome(log: Log) -> str:
    """Says how each rank ended, as in 'failed: 3; end not shown: 0 and 1', if there are several."""
    labels = {
        Outcome.FAILED: "failed",
        Outcome.KILLED: "stopped",
        Outcome.FINISHED: "finished",
        Outcome.CUT_OFF: "end not shown",
    }
    parts = (
        f"{label}: {phrases.listing(ranks)}"
        for outcome, label in labels.items()
        if (ranks := [rank for rank, own in log.ranks.items() if own is outcome])
    )
    return "; ".join(parts) if len(log.ranks) > 1 else ""


def in_the_program(finding: Finding) -> Iterator[str]:
    """Yields the lines that name a finding's first node, its layer, its source line and its trigger."""
    if first := finding.first_node:
        layer = f", in layer {first.layer}" if first.layer else ""
        source = f", from {finding.source}" if finding.source else ""
        yield f"First node: {first.name} ({first.op}){layer}{source}"
    is_named = finding.first_node or (finding.logged and finding.severity is not Severity.BENIGN)
    if finding.source_text or (finding.source and not is_named):
        yield f"Source: {finding.source}" + f": {finding.source_text}" * bool(finding.source_text)
    if finding.trigger:
        yield f"Trigger: {triggers.file_name(finding.trigger)}"


def where_it_failed(finding: Finding) -> Iterator[str]:
    """Yields the line that leads a failure from a log: its op, layer and the user's line."""
    if finding.logged and not finding.first_node and finding.severity is not Severity.BENIGN:
        layer = next(iter(finding.logged.layers), "")
        if place := phrases.place(finding.op, layer, finding.source):
            yield phrases.capitalised(place)


def in_the_log(finding: Finding) -> Iterator[str]:
    """Yields the sentences that say where a finding appears in the logs, and whether it was reproduced."""
    if not (logged := finding.logged):
        return
    ranks = f", rank {phrases.listing(logged.ranks)}" if logged.ranks else ""
    again = {True: " Reproduced here.", False: " Not reproduced here.", None: ""}[logged.reproduced]
    lines = phrases.listing(map(str, finding.lines))
    cell = f"cell {logged.cell}, " if logged.cell else ""
    yield f"In {logged.log or 'the log'}: {cell}line {lines}{ranks}.{again}"
    if logged.also_in:
        yield f"Also in {phrases.listing(logged.also_in)}."
    if logged.frame and not finding.source_text:
        yield f"Your code: {logged.frame}"
    for later in logged.follow_ons:
        yield f"With it, at line {later.line}{later.log and f' of {later.log}'}: {later.message}"


def file_groups(report: Report) -> list[list[File]]:
    """Groups the upload's files by role and reason, or returns [] if it has only one file.

    Ignored files that could have changed the verdict come first.
    """
    groups: dict[tuple[bool, int, str], list[File]] = {}
    for file in report.files if len(report.files) > 1 else ():
        key = not file.matters, list(Role).index(file.role), file.reason
        groups.setdefault(key, []).append(file)
    return [groups[key] for key in sorted(groups)]


def is_notable(module: Module) -> bool:
    return not module.verdict.is_harmless


def recommendation(rows: list[ModeResult]) -> str:
    """Says which of one graph's modes to ship."""
    best = next((row for row in rows if row.is_recommended), None)
    if not best:
        return "No mode is recommended, since none was both checked without a fault and timed."
    if best.mode is not Mode.GRAPPLER:
        return f"Ship {best.mode} mode. {best.note}".rstrip()
    if faster := [row for row in rows if row.pays_off_after]:
        return (
            f"Ship grappler mode, without XLA. {faster[0].mode} is faster, but {faster[0].verdict}."
        )
    return "Ship grappler mode, without XLA. No other mode was shown to be faster."


def mode_tables(report: Report) -> Iterator[tuple[str, list[list[str]], list[str]]]:
    """Yields each graph's recommendation, a table of its modes with a header, and their notes."""
    for module in dict.fromkeys(row.module for row in report.modes):
        rows = [row for row in report.modes if row.module == module]
        table = [["mode", "verdict", "warm step", "compile", "peak memory"], *map(_cells, rows)]
        notes = [f"{row.mode}: {note}" for row in rows if (note := mode_note(row))]
        yield f"{module}: " * bool(module) + recommendation(rows), table, notes


def mode_note(row: ModeResult) -> str:
    """Returns what is wrong with a mode, if anything, and how its speed compares."""
    is_told = row.verdict in (Verdict.CLEAN, Verdict.BENIGN, Verdict.DEGRADED)
    return row.note if is_told else f"{row.summary} {row.note}".rstrip()


def _cells(row: ModeResult) -> list[str]:
    low, high = map(phrases.duration, row.step_range)
    return [
        row.mode,
        row.verdict,
        f"{phrases.duration(row.step_seconds)} ({low} to {high})" if row.rounds else "-",
        phrases.duration(row.compile_seconds) if row.peak_bytes else "-",
        phrases.size(row.peak_bytes) if row.peak_bytes else "-",
    ]


def _compile_time(report: Report) -> Iterator[str]:
    if (total := report.compile_seconds or 0) >= NOTABLE_COMPILE_SECONDS and report.passes:
        shares = compile_time.in_words(compile_time.by_pass(report.passes, report.device, total))
        yield f"The recorded compile took {phrases.duration(total)}: {shares}."


def _boundaries(report: Report) -> Iterator[str]:
    between = [row for row in report.boundaries if row.before and row.after]
    for row in between[:MAX_BOUNDARIES]:
        way = " -> ".join([row.from_node, *row.through, row.to_node])
        yield f"{row.before} and {row.after} are apart at {way}: {row.reason}."
    if more := len(between[MAX_BOUNDARIES:]):
        yield f"The JSON report has {phrases.count(more, 'more boundary', 'more boundaries')}."


def _compiles(report: Report) -> Iterator[str]:
    for row in report.compiles[:MAX_COMPILE_ROWS]:
        where = "".join(f", {part}" for part in (row.process, row.source) if part)
        seconds = f" in {phrases.duration(row.seconds)}" if row.seconds else ""
        causes = "" if row.is_excessive else " ".join(row.causes[:2])
        yield f"{phrases.count(row.count, 'compile')}{seconds}: {row.function}{where}. {causes}".rstrip()
    if more := len(report.compiles[MAX_COMPILE_ROWS:]):
        yield f"The JSON report has the compiles of {phrases.count(more, 'more function')}."


def _files(report: Report) -> Iterator[str]:
    for role, label in ((Role.MODEL, "Checked"), (Role.LOG, "Read as logs"), (Role.INPUTS, "Fed")):
        paths = [file.path for file in report.files if file.role is role and not file.reason]
        if paths and len(report.files) > 1:
            yield f"{label}: {phrases.listing(paths)}."
    for group in file_groups(report):
        if group[0].role is Role.IGNORED:
            others = f", and {len(group) - 1:,} more like it" if len(group) > 1 else ""
            yield f"Left out: {group[0].path}{others}. {group[0].reason}"


def what_was_fed(report: Report) -> Iterator[str]:
    # With several modules, only the JSON report lists the inputs of each.
    for target in report.targets if len(report.modules) < 2 else ():
        fed = [
            f"{fed.name} {fed.dtype}{phrases.shape(fed.shape)} ({fed.values or fed.origin})"
            for fed in target.fed
        ]
        fetched = phrases.listing(target.fetched)
        yield f"Target '{target.name}': fed {phrases.listing(fed) or 'nothing'}; fetched {fetched}."
    if report.variables:
        sources = (
            f"{number:,} {phrases.variable_source(source)}"
            for source, number in report.variables.items()
        )
        yield f"Variables: {phrases.listing(sources)}."


def _about(module: Module, report: Report) -> Iterator[str]:
    if collectives := [row for row in report.collectives if row.module == module.name]:
        listed = (
            f"{row.count:,} {row.op} of {phrases.size(row.bytes)}{f' ({row.source})' * bool(row.source)}"
            for row in collectives
        )
        yield f"Collectives on {module.devices} devices: {phrases.listing(listed)}."
    if module.memory and module.memory.largest:
        largest = (
            f"{b.name} {b.shape} ({phrases.size(b.bytes)})" for b in module.memory.largest[:3]
        )
        yield f"Largest buffers: {phrases.listing(largest)}."
    if module.flops:
        yield f"One run takes {phrases.flops(module.flops)}."
    for value in module.bounded[:6]:
        yield (
            f"Bounded {value.role} {value.name} {value.shape}: "
            f"{value.data_bytes:,} + {value.metadata_bytes} bytes."
        )
    yield from (f"Changed by the StableHLO round trip: {change}" for change in module.route_changes)
    if module.as_written:
        yield f"As written: {module.as_written}"
    yield from (f"Note: {note}" for note in module.notes)


def of_a_gpu_compile(row: GpuCompile) -> Iterator[str]:
    if row.failure:
        yield f"The compile stopped: {row.failure.rstrip('.')}."
    if row.memory:
        each = f" on each of {row.devices} cards" if row.devices > 1 else ""
        peak = "about " * (not row.memory.assigned) + phrases.size(row.memory.peak_bytes)
        yield f"Peak memory: {peak} of {phrases.size(row.card_bytes)}{each}."
    for title, counts in (("Fusions", row.fusions), ("Library calls", row.library_calls)):
        if counts:
            yield f"{title}: {phrases.listing(f'{n:,} {name}' for name, n in counts.items())}."
