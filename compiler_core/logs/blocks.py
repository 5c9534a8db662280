"""Read a log as blocks of clean lines: without terminal codes, and of bounded length."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, filterfalse, islice
from pathlib import Path

import re2

from compiler_core.limits import MIB
from compiler_core.logs import headers, json_lines
from compiler_core.logs.line_ends import open_lines, with_plain_ends

BLOCK_BYTES = MIB // 4  # A block's lines then stay in the processor's cache until they are read.
PARTS_OF_A_BLOCK = 8  # The allocator reuses smaller strings, but maps new pages for larger ones.
MAX_LINE = 4000
MAX_PIECES_OF_A_LINE = 200

# ANSI escape sequences.
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]|\x1b[(\]][^\x07\x1b\n]{0,80}\x07?")
# Colour codes whose escape character has been dropped or written out as text.
_SPELT_OUT_COLOUR = re.compile(
    r"(?:\^\[|\\x1b|\\033|\\u001b|\ufffd|\u241b|#033)?\[[0-9]{1,2}(?:;[0-9]{1,3}){0,4}m"
)
_COLOUR_RESET = re2.compile(rb"\[0m")  # Several times quicker than `in`.
_CONTROLS = re.compile(r"[\x00-\x07\x0b\x0c\x0e-\x1f\x7f\ufeff]+")
_REDRAW = re.compile(r"[\r\x08]+")
_MESSAGE_START = re.compile(r"(?=20\d\d-\d\d-\d\d [\d:.]{8,18}: [IWEF] |[IWEF]\d{4} \d\d:\d\d:\d)")
# Searching for single characters is many times faster than searching for a pattern.
_UNWANTED = "\r\ufeff" + "".join(filter(_CONTROLS.match, map(chr, range(128))))


@dataclass
class Block:
    """Consecutive lines of a log, with the line number of each.

    A number repeats if its line was split, for example where a progress bar redrew it.
    """

    numbers: Sequence[int]
    lines: list[str]
    # Maps the first line number of each rejoined line to its last.
    last_numbers: dict[int, int] = field(default_factory=dict)
    is_of_entries: bool = False  # True for JSON lines, where the lines of one entry share a number.
    # The whole text of the lines that `lines` has cut, by number.
    long_lines: dict[int, str] = field(default_factory=dict)


def of_file(path: Path) -> Iterator[Block]:
    """Yields the blocks of a UTF-8 log, each of about BLOCK_BYTES."""
    parts = _parts(path)
    while batch := list(islice(parts, PARTS_OF_A_BLOCK)):
        yield _joined(batch)


def _joined(parts: list[Block]) -> Block:
    lines: list[str] = []
    for part in parts:
        lines += part.lines
    numbers: Sequence[int] = range(parts[0].numbers[0], parts[-1].numbers[-1] + 1)
    if len(numbers) != len(lines):
        numbers = list(chain.from_iterable(part.numbers for part in parts))
    long_lines = {number: line for part in parts for number, line in part.long_lines.items()}
    return Block(numbers, lines, is_of_entries=parts[0].is_of_entries, long_lines=long_lines)


def _parts(path: Path) -> Iterator[Block]:
    number, pieces_of_the_line, is_of_entries = 1, 0, None
    for text in _read_chunks(path):
        if is_of_entries is None:
            is_of_entries = json_lines.looks_like_json_lines(text)
        lines = text.split("\n")
        breaks = len(lines) - 1
        if breaks and not lines[-1]:
            lines.pop()
        if is_of_entries:
            block = _parse_json_entries(lines, number)
        elif "\r" in text or "\x08" in text or _has_a_long_line(text):
            block = _split_lines(lines, number, pieces_of_the_line)
        else:
            block = Block(range(number, number + len(lines)), lines)
        pieces_of_the_line = 0 if breaks else pieces_of_the_line + len(block.lines)
        number += breaks
        yield block


def _has_a_long_line(text: str) -> bool:
    """True if a line is longer than MAX_LINE. For speed, it skips many lines at each step."""
    start = 0
    while len(text) - start > MAX_LINE:
        start = text.rfind("\n", start, start + MAX_LINE + 1) + 1
        if not start:
            return True
    return False


def _read_chunks(path: Path) -> Iterator[str]:
    """Yields cleaned chunks of text that end at a line ending, unless a line exceeds a block."""
    rest = ""
    with open_lines(path) as file:
        while read := file.read(BLOCK_BYTES // PARTS_OF_A_BLOCK):
            text = rest + read + file.readline(BLOCK_BYTES)
            end = max(text.rfind("\n"), text.rfind("\r")) + 1 or len(text)
            text, rest = text[:end], text[end:]
            yield _cleaned(text)
    if rest:
        yield _cleaned(rest)


def _cleaned(text: str) -> str:
    if any(map(text.__contains__, _UNWANTED)):
        text = with_plain_ends(_CONTROLS.sub("", _TERMINAL_CODE.sub("", text)))
    if _COLOUR_RESET.search(text.encode(errors="replace")):
        text = _SPELT_OUT_COLOUR.sub("", text)
    return text if text.isascii() else text.replace("\u00a0", " ").replace("\ufffd", "")


def _parse_json_entries(entries: list[str], first: int) -> Block:
    numbers: list[int] = []
    lines: list[str] = []
    for number, entry in enumerate(entries, first):
        message = json_lines.message(entry)
        parsed = _split_lines(
            [entry] if message is None else _cleaned(message).split("\n"), number, 0
        )
        numbers += [number] * len(parsed.lines)
        lines += parsed.lines
    return Block(numbers, lines, is_of_entries=True)


def _split_lines(lines: list[str], first: int, earlier_pieces: int) -> Block:
    """Splits lines where they were redrawn, and overlong lines where a message starts."""
    numbers: list[int] = []
    kept: list[str] = []
    long_lines = {n: line for n, line in enumerate(lines, first) if len(line) > MAX_LINE}
    for number, line in enumerate(lines, first):
        if len(line) <= MAX_LINE and "\r" not in line and "\x08" not in line:
            numbers.append(number)
            kept.append(line)
            continue
        drawn = [piece for piece in _REDRAW.split(line) if piece.strip()] or [""]
        pieces = [
            part[:MAX_LINE]
            for piece in drawn
            for part in (_MESSAGE_START.split(piece) if len(piece) > MAX_LINE else [piece])
        ]
        if len(pieces) + (earlier_pieces if number == first else 0) > MAX_PIECES_OF_A_LINE:
            # Repeated redraws differ only in their numbers, so keep the last of each kind.
            pieces = list({re.sub(r"[\d\W]+", "", piece[:400]): piece for piece in pieces}.values())
        pieces = [*filterfalse(_is_progress, pieces[:-1]), pieces[-1]]
        numbers += [number] * len(pieces)
        kept += pieces
    return Block(numbers, kept, long_lines=long_lines)


def _is_progress(piece: str) -> bool:
    """True for a progress update. Once overdrawn it is dropped, or it could split a message."""
    return headers.read(piece, 0).kind is headers.Kind.PROGRESS
