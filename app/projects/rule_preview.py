"""Finds what a team rule would match in the logs of the project's recent runs."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

import msgspec

from app.accounts.models import Project
from app.runs import blobs
from app.runs.models import Run
from compiler_core.export.result import printable
from compiler_core.logs import pages
from compiler_core.report import Log, LogPiece, Report
from compiler_core.rules.team import TeamRule
from compiler_core.stages.log import preview

RECENT_RUNS = 20
MAX_PIECES = 60  # Of about 1 MiB each.
MAX_SECONDS = 5
LINES_SHOWN = 3  # For each run.


@dataclass
class RunMatches:
    run: Run
    count: int = 0
    shown: list[tuple[str, int, str]] = field(default_factory=list)  # Log, line number and text.


@dataclass
class Preview:
    runs: int  # How many recent runs have a log.
    matched: list[RunMatches]
    left: int  # Lines that contain the pattern, and that another rule judges.
    is_whole: bool  # False if a limit was reached before every piece was read.

    @property
    def count(self) -> int:
        return sum(each.count for each in self.matched)


def of(rule: TeamRule, earlier: list[TeamRule], project: Project) -> Preview:
    """Reads the first piece of every run before any second one, so that a long log hides no run."""
    with_logs = project.runs.filter(status=Run.Status.DONE, report__log__has_key="pieces")
    runs = list(with_logs[:RECENT_RUNS])
    found = {run.pk: RunMatches(run) for run in runs}
    waiting = filter(None, chain.from_iterable(zip_longest(*map(_pieces, runs))))
    deadline, left = time.monotonic() + MAX_SECONDS, 0
    for run, log, stored in islice(waiting, MAX_PIECES):
        taken, others = preview.matches(rule, earlier, _load(stored))
        in_run, left = found[run.pk], left + others
        in_run.count += len(taken)
        shown = islice(taken.items(), LINES_SHOWN - len(in_run.shown))
        in_run.shown += [(log.name, number, printable(text)) for number, text in shown]
        if time.monotonic() > deadline:
            break
    matched = [in_run for in_run in found.values() if in_run.count]
    return Preview(len(runs), matched, left, is_whole=next(waiting, None) is None)


def message_at(run: Run, log_name: str, number: int) -> str:
    """Returns the message on a line of one of the run's logs, or "" if there is no such line."""
    for _, log, stored in _pieces(run):
        if log.name == log_name and stored.first_line <= number <= stored.last_line:
            return printable(preview.message_at(number, _load(stored)))
    return ""


def _pieces(run: Run) -> Iterator[tuple[Run, Log, LogPiece]]:
    logs = msgspec.convert(run.report, Report).logs
    return ((run, log, stored) for log in logs for stored in log.pieces)


def _load(stored: LogPiece) -> pages.Piece:
    return pages.load(blobs.read(stored.snapshot))
