"""Read the logs of an upload. Their compile stage is the pass failures that they show."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path

from compiler_core import phrases
from compiler_core.errors import Cancelled
from compiler_core.evidence import Event, Evidence
from compiler_core.intake import Contents, layout, names
from compiler_core.intake.text import LogFile
from compiler_core.logs import blocks, pages
from compiler_core.logs.blocks import Block
from compiler_core.logs.margins import Margins
from compiler_core.logs.scanner import Scanner
from compiler_core.logs.tally import Tally
from compiler_core.logs.wrapping import Wrapping
from compiler_core.report import (
    STAGE_NAMES,
    Log,
    PassOutcome,
    PassStatus,
    Report,
    Role,
    Route,
    Stage,
    StageStatus,
)
from compiler_core.rules import across_logs, fingerprint, in_context, recognition
from compiler_core.rules.in_context import Judged

NOT_RUN = "A log cannot be run. Upload the graph or the HLO for this."
MAX_LOGS = 1024

Keep = Callable[[str, bytes], None]


@dataclass
class LogReading:
    log: Log
    judged: list[Judged]
    passes: list[PassOutcome]
    groups: int  # How many kinds of message it has.
    is_a_log: bool
    has_logger_lines: bool
    shows_a_compiler: bool
    is_whole: bool


def read_all(
    contents: Contents,
    report: Report,
    *,
    seconds: float,
    cancelled: Callable[[], bool] = lambda: False,
    keep: Keep | None = None,
) -> list[Judged]:
    """Reads each text as a stream of its own, and returns the logs' evidence, judged.

    It adds the logs and their pass failures to the report, and gives them their role in `contents`.
    """
    deadline, groups = time.monotonic() + seconds, 0
    readings: dict[LogFile, LogReading] = {}
    for text in sorted(contents.texts, key=_order_of_reading):
        if len(readings) == MAX_LOGS or (readings and time.monotonic() > deadline):
            reason = (
                f"It was not read: the limit is {MAX_LOGS:,} logs, and {seconds:.0f} s for them."
            )
            contents.leave_out(text.name, reason, matters=True)
            continue
        reading = read_one(text, deadline, cancelled, keep, first_group=groups + 1)
        if text.name == contents.name and len(contents.texts) == 1:
            _name(reading, "")
        reading.log.is_in_upload = not text.is_named_as_log and text.name != contents.name
        if reading.is_a_log or not (reading.is_whole or text.module_lines):
            readings[text], groups = reading, groups + reading.groups
            _take_as_a_log(text, contents, report)
    judged = across_logs.join([reading.judged for reading in readings.values()])
    logs = [reading.log for reading in readings.values()]
    report.log, report.other_logs = next(iter(logs), None), logs[1:]
    report.passes = [outcome for reading in readings.values() for outcome in reading.passes]
    return judged + gaps(readings, contents, seconds)


def read_one(
    source: LogFile,
    deadline: float,
    cancelled: Callable[[], bool] = lambda: False,
    keep: Keep | None = None,
    first_group: int = 1,
) -> LogReading:
    """Reads one text until the deadline. `keep` is given its pages only if it is a log."""
    started, is_whole = time.monotonic(), True
    tally, log = Tally(recognition.recognise, fingerprint.mask, first_group), Log()
    with closing(_scan(source, tally, log, keep)) as scanning:
        for _ in scanning:
            if cancelled():
                raise Cancelled
            if time.monotonic() > deadline:
                is_whole = False
                break
    judged = in_context.judge(tally)
    log.lines, log.versions = tally.last_line, {k: v for k, v in tally.versions.items() if v}
    log.gpu, log.seconds = in_context.gpu(tally, judged), time.monotonic() - started
    reading = LogReading(
        log,
        judged,
        _pass_failures(tally, judged),
        groups=len(tally.groups),
        is_a_log=_is_a_log(source, tally),
        has_logger_lines=bool(tally.structured_lines),
        shows_a_compiler=bool(
            judged or tally.has_native_lines or recognition.OF_A_COMPILER in tally.facts
        ),
        is_whole=is_whole,
    )
    _name(reading, source.name)
    return reading


def _name(reading: LogReading, name: str) -> None:
    reading.log.name = name
    for _, evidence in reading.judged:
        assert evidence.logged
        evidence.logged.log = name


def conclude_without_a_run(report: Report) -> None:
    """Fills in the stages of a report that rests on its logs."""
    lines = phrases.count(sum(log.lines for log in report.logs), "line")
    where = f" in {len(report.logs):,} logs" if report.other_logs else ""
    reason = f"Read {lines}{where}, with {phrases.count(len(report.passes), 'pass failure')}."
    report.stages = [
        Stage(STAGE_NAMES[0], StageStatus.OK, reason, sum(log.seconds for log in report.logs)),
        *(Stage(name, StageStatus.SKIPPED, NOT_RUN) for name in STAGE_NAMES[1:]),
    ]


def _order_of_reading(text: LogFile) -> tuple[bool, list[int], str]:
    return not text.is_named_as_log, layout.numbers_in(Path(text.name)), text.name


def _is_a_log(text: LogFile, tally: Tally) -> bool:
    """A text with modules is only those, unless a logger's line or a process's end is there too."""
    if tally.structured_lines or not text.module_lines:
        return bool(tally.structured_lines or tally.groups or text.is_named_as_log)
    has_an_ending = any(group.stands_alone for group in tally.groups.values())
    return has_an_ending and not names.OF_A_MODEL.search(text.name)


def _take_as_a_log(text: LogFile, contents: Contents, report: Report) -> None:
    contents.use(text.name, Role.LOG)
    own = [m for m, file in contents.modules.items() if text.module_lines and file == text.name]
    # A logger cuts long messages, which says nothing about the module.
    for module in (module for module in own if module.cut_off):
        del contents.modules[module]
        where = f" of '{text.name}'" if len(contents.files) > 1 else ""
        report.notes.append(
            f"The module at line {module.first_line:,}{where} is cut off, and was not run."
        )


def gaps(readings: dict[LogFile, LogReading], contents: Contents, seconds: float) -> list[Judged]:
    """Evidence of a log that was not read to its end, and of logs that say nothing of a compiler."""
    for reading in readings.values():
        if not reading.is_whole:
            line = f"line {reading.log.lines:,}" + f" of '{reading.log.name}'" * (len(readings) > 1)
            message = f"Reading the log was stopped after {seconds:.0f} s, at {line}."
            return in_context.ruled(Evidence(Event.OUT_OF_TIME, message, gist="log"))
    # Another program's log may lie beside a model without being meant as its log.
    has_models = contents.graphs or contents.modules
    meant = [each for text, each in readings.items() if text.is_named_as_log or not has_models]
    if not meant or any(reading.shows_a_compiler for reading in readings.values()):
        return []
    lines = phrases.count(sum(reading.log.lines for reading in meant), "line")
    message = f"No TensorFlow, JAX or XLA message is in these {lines}."
    return in_context.ruled(Evidence(Event.NOT_A_COMPILER_LOG, message, gist="other"))


def _scan(
    source: LogFile, tally: Tally, log: Log, keep: Keep | None
) -> Generator[None, None, None]:
    """Yields after each block. Whatever is still open when the caller stops is closed."""
    remaining = blocks.of_file(source.path)
    first = next(remaining, Block([], []))
    margins = Margins(first.lines)
    wrapping = Wrapping.of(first.lines, margins, tally.stands_alone)
    scanner = Scanner(tally, margins, keeps_marks=keep is not None)
    previous, put_off = Block([], []), 0

    def store(block: Block) -> None:
        nonlocal put_off
        if not _is_a_log(source, tally):
            put_off += 1
        elif keep:
            earlier = islice(blocks.of_file(source.path), put_off)
            log.pieces += (pages.store(b, scanner.marks, keep) for b in chain(earlier, [block]))
            put_off = 0

    try:
        for block in chain([first], remaining):
            own = _without_modules(block, source.module_lines)
            scanner.read(wrapping.undo(own) if wrapping else own)
            # A block is stored one late, once the messages that began in it have ended.
            if previous.lines and block.lines:
                scanner.close(before=previous.numbers[0])
                store(previous)
            previous = block if block.lines else previous
            yield
    finally:
        scanner.close()
        if previous.lines:
            store(previous)


def _without_modules(block: Block, skipped: tuple[range, ...]) -> Block:
    """`skipped` is in the order of the file."""
    if not (skipped and block.lines):
        return block
    first = bisect_right(skipped, block.numbers[0], key=attrgetter("stop"))
    last = bisect_right(skipped, block.numbers[-1], key=attrgetter("start"))
    lines = list(block.lines)
    for module in skipped[first:last]:
        start, stop = (bisect_left(block.numbers, end) for end in (module.start, module.stop))
        lines[start:stop] = [""] * (stop - start)
    return Block(block.numbers, lines)


def _pass_failures(tally: Tally, judged: list[Judged]) -> list[PassOutcome]:
    by_group = {
        mark: evidence
        for _, evidence in judged
        if evidence.logged
        for mark in evidence.logged.marks
    }
    outcomes = []
    for group, text in tally.pass_failures:
        outcome = PassOutcome(
            name=group.pass_name or "",
            item="log",
            iteration=0,
            status=PassStatus.FAILED,
            message=text.partition(" failed: ")[2][:2000],
            device="",
            route=Route.LOG,
        )
        outcomes.append(outcome)
        by_group[group.number].passes.append(outcome)
    return outcomes
