"""Open a UTF-8 file, so that everything that reads it counts its lines alike."""

import mmap
from pathlib import Path
from typing import TextIO


def open_lines(path: Path) -> TextIO:
    """A carriage return ends a line only where no line feed does: progress bars are full of them."""
    return path.open(encoding="utf-8", errors="replace", newline="\n" if _has_feeds(path) else None)


def with_plain_ends(text: str) -> str:
    """Twice, because CRLF that is written in text mode on Windows gains another return."""
    return text.replace("\r\n", "\n").replace("\r\n", "\n") if "\r" in text else text


def _has_feeds(path: Path) -> bool:
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(b"\n") >= 0
