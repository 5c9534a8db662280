"""The 0.1.0 log stage, which read one log. `stages.log.check` reads every log of an upload."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from compiler_core.compat.intake import Upload
from compiler_core.compat.text import Text, in_utf8
from compiler_core.errors import RefusedInput
from compiler_core.evidence import Event
from compiler_core.intake import Contents
from compiler_core.intake.formats import ACCEPTED
from compiler_core.intake.sorting import NOT_A_LOG
from compiler_core.intake.text import LogFile
from compiler_core.logs.tally import Tally
from compiler_core.report import Report
from compiler_core.rules.in_context import judge_run
from compiler_core.rules.messages import Judged
from compiler_core.stages.log import single_log
from compiler_core.stages.log.read import conclude_without_a_run, gaps

WENT_ON_LINES = {Event.LOG_STATUS: 2}


class Reading(NamedTuple):
    judged: list[Judged]
    has_logger_lines: bool


def read(
    source: Text,
    report: Report,
    *,
    seconds: float,
    cancelled: Callable[[], bool] = lambda: False,
    keep: Callable[[str, bytes], None] | None = None,
) -> Reading:
    with in_utf8(source.path, source.encoding) as path:
        text = LogFile(path, source.name, source.module_lines, came_as_log=True)
        reading = single_log.read_one(text, time.monotonic() + seconds, cancelled, keep)
    report.log, report.passes = reading.log, reading.passes
    missed = gaps({text: reading}, Contents(source.name), seconds)
    return Reading(reading.judged + missed, reading.has_logger_lines)


def judge(tally: Tally) -> list[Judged]:
    return judge_run(tally).judged


def take_alone(upload: Upload, report: Report, reading: Reading) -> tuple[Upload, list[Judged]]:
    said = [pair for pair in reading.judged if pair[1].event is not Event.NOT_A_COMPILER_LOG]
    if not reading.has_logger_lines and not said:
        raise RefusedInput(f"{NOT_A_LOG} {ACCEPTED}")
    report.input.kind = "log"
    report.notes += (
        f"The module at line {module.first_line:,} is cut off, and was not run."
        for module in upload.modules
        if module.cut_off
    )
    whole = tuple(module for module in upload.modules if not module.cut_off)
    conclude_without_a_run(report)
    return replace(upload, modules=whole), said if whole else reading.judged
