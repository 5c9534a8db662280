"""Text files that may be logs, and the heuristics that tell a log from other text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import re2

from compiler_core.intake.notebook import Notebook
from compiler_core.limits import MIB
from compiler_core.logs.line_ends import open_lines

SAMPLE_CHARACTERS = 1 << 16
TAIL_BYTES = 4096
MIN_WORDS, MIN_WORD_SHARE = 100, 0.7
_WORD = re.compile(r"(?=.*[^\W\d])[^\s,;=:]{1,60}")
_LOG_MARKERS = [
    re2.compile(marker) for marker in (rb"Traceback \(most recent call last\)", rb"\.cc:\d+\] ")
]


@dataclass(frozen=True)
class LogFile:
    """A UTF-8 text that may be a log. No engine reads it, so it is not copied into a job."""

    path: Path
    name: str = ""
    module_lines: tuple[range, ...] = ()  # The lines that belong to XLA modules.
    came_as_log: bool = False  # True if it was passed as --log, or in the form's log field.
    notebook: Notebook | None = None  # Set if the text is the outputs of a notebook's cells.
    is_captured: bool = False  # True for the output of a captured program.
    exit_status: int | None = None  # That program's, if it is known.


def has_log_messages(path: Path) -> bool:
    """True if the file contains a Python traceback or a message from the C++ logger."""
    return contains_any(path, _LOG_MARKERS, MIB)


def contains_any(path: Path, patterns: Sequence[Any], block_bytes: int) -> bool:
    """True if any of the RE2 patterns matches the file's bytes, read in blocks of whole lines."""
    with path.open("rb") as file:
        while data := file.read(block_bytes) + file.readline(block_bytes):
            if any(pattern.search(data) for pattern in patterns):
                return True
    return False


def is_word_list(path: Path) -> bool:
    """True for a vocabulary or a list of labels, in which 'Killed' is only a word."""
    with open_lines(path) as file:
        lines = file.read(SAMPLE_CHARACTERS).splitlines()
    words = sum(bool(_WORD.fullmatch(line.strip())) for line in lines)
    return (
        len(lines) >= MIN_WORDS
        and words >= MIN_WORD_SHARE * len(lines)
        and not _ends_in_prose(path)
    )


def _ends_in_prose(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        return any(len(line.split()) > 1 for line in file.readlines()[-3:])
