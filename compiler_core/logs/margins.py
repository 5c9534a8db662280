"""Find a log line's margin: the line number, timestamp or rank that a tool prefixed it with."""

import re
from itertools import pairwise

from compiler_core.logs import headers

SEARCHED_CHARACTERS = 300
SAMPLE_LINES = 400
MOST_LINES = 0.8  # The share of sample lines that must have a prefix for it to be a margin.

_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:?\d\d)?"
_RANKED = re.compile(
    "|".join(
        (
            r"\[\d+,(\d+)\](?:<std(?:err|out)>:)?",  # mpirun --tag-output
            r"\[(\d+)\] ?<std(?:err|out)>:",  # Horovod with Gloo
            r"\[(?:rank|default|trainer) ?(\d+)\]: ?",  # torchrun
            r"\((?:[\w.<>]+ )?pid=(\d+)[^)]*\) ?",  # Ray
            r"\[pod/([\w.-]+)/[\w.-]+\] ?",  # kubectl logs --prefix
            r"([a-z][\w.-]*[-_]\d+) +\| ?",  # docker compose
            r"((?:worker|node|host|algo|gpu)[\w.-]*\d+): ",  # pdsh
        )
    )
)
_UNRANKED = re.compile(
    "|".join(
        (
            rf"(?:[^\t]{{1,80}}\t[^\t]{{1,80}}\t)?{_TIME}(?: std(?:err|out) [FP])?(?: |$)",
            rf"\[{_TIME}\] ?|\[\d\d:\d\d:\d\d\] ?",
            r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \S+ \S+: ",  # syslog
            r"[A-Z][a-z]{2} \d+, \d{4}, [\d:]+\s[AP]M\s+[A-Z]+\s+",  # Colab's runtime log
            r"#\d+ \d+\.\d+ ",  # docker build
            r"\d+\.\ds\s+\d+\s",  # Kaggle
            r"\[[\w.-]+:\d+\] ",  # Open MPI
            r"> ?",
        )
    )
)
_NUMBER = re.compile(r" *(\d+)(?:\t|[:|.)-] ?| \| ?| |$)")
_SLURM_RANK = re.compile(r" *(\d+): ?")


class Margins:
    """Finds the margins of one log.

    Well-known prefixes are matched by pattern. Others, such as line numbers, are recognisable only
    because they repeat, and are learnt from the log's first lines.
    """

    def __init__(self, sample: list[str]) -> None:
        lines = [line[:SEARCHED_CHARACTERS] for line in sample[:SAMPLE_LINES] if line.strip()]
        self._numbered = _are_numbered(lines)
        self._slurm = False
        self._learnt: re.Pattern[str] | None = None
        rests = [line[self.split(line)[0] :] for line in lines]
        self._slurm = _matches_most(_SLURM_RANK, rests)
        rests = [line[self.split(line)[0] :] for line in lines]
        self._learnt = _common_prefix([rest for rest in rests if rest.strip()])

    @property
    def is_learnt(self) -> bool:
        """True if the log's lines have a prefix that no pattern knew, and that may be any words."""
        return self._learnt is not None

    def split(self, line: str) -> tuple[int, slice | None]:
        """Returns the offset at which the margin ends, and the slice of the line that is the rank."""
        number = _NUMBER.match(line) if self._numbered else None
        end, rank = known_margin(line, number.end() if number else 0, self._slurm)
        if self._learnt and (found := self._learnt.match(line, end)):
            end = found.end()
        return end, rank


def known_margin(line: str, end: int = 0, slurm: bool = False) -> tuple[int, slice | None]:
    """Works like `Margins.split` from the offset `end`, but matches only well-known prefixes."""
    rank = None
    while end < SEARCHED_CHARACTERS:
        found = _RANKED.match(line, end, SEARCHED_CHARACTERS)
        if not found and slurm and rank is None:
            found = _SLURM_RANK.match(line, end)
        if found:
            rank = slice(*found.span(found.lastindex or 0))
        elif not (found := _UNRANKED.match(line, end, SEARCHED_CHARACTERS)):
            break
        end = found.end()
    return end, rank


def _matches_most(pattern: re.Pattern[str], lines: list[str]) -> bool:
    matching = sum(bool(pattern.match(line)) for line in lines)
    return bool(lines) and matching >= MOST_LINES * len(lines)


def _are_numbered(lines: list[str]) -> bool:
    numbers = [int(found[1][:18]) for found in map(_NUMBER.match, lines) if found]
    rising = sum(a < b for a, b in pairwise(numbers))
    return _matches_most(_NUMBER, lines) and rising >= MOST_LINES * (len(numbers) - 1)


def _common_prefix(lines: list[str]) -> re.Pattern[str] | None:
    """Returns a pattern for the text before a message or traceback, if most lines start with it."""
    for line in lines:
        if start := headers.start_of_a_message(line):
            parts = re.split(r"\d+", line[:start])
            pattern = re.compile(r"\d+".join(map(re.escape, parts)))
            return pattern if _matches_most(pattern, lines) else None
    return None
