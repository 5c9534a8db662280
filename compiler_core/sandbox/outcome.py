"""How an engine call ended, and what it left in its folder."""

import os
import re
import signal
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from compiler_core.limits import MIB
from compiler_core.sandbox.parent_process import Reply

T = TypeVar("T")

MAX_RESULT_BYTES = 256 * MIB
OUT_OF_MEMORY = re.compile(
    r"std::bad_alloc|MemoryError|[Oo]ut of memory|Cannot allocate memory|pthread_create\(\) failed"
)
OUT_OF_DISK = re.compile(r"File too large|No space left on device")


class Ending(StrEnum):
    """Why an engine call ended. TIME, MEMORY and DISK name the limit that it hit."""

    FINISHED = "finished"
    TIME = "time"
    MEMORY = "memory"
    DISK = "disk"
    CRASH = "crash"
    ERROR = "error"  # An exception in our own code.


class Result(msgspec.Struct, Generic[T]):
    """The contents of a call's result.json. It is a checkpoint until `finished` is true."""

    observed: T
    finished: bool


@dataclass(frozen=True)
class Outcome(Generic[T]):
    """The result of one engine call, whether or not it finished."""

    ending: Ending
    observed: T | None  # The task's result, or its last checkpoint if it did not finish.
    folder: Path
    seconds: float
    peak_bytes: int = 0
    exit_code: int = 0  # Negative for a signal.

    @property
    def finished(self) -> bool:
        return self.ending is Ending.FINISHED

    def how_it_died(self) -> str:
        """Returns the exit status, or the name of the signal, for use in a message."""
        if self.exit_code >= 0:
            return f"exit status {self.exit_code}"
        return {int(s): s.name for s in signal.Signals}.get(-self.exit_code, "a signal")

    def last_words(self) -> str:
        """Returns the end of the call's log, with the job folder's path removed."""
        return _log_tail(self.folder).replace(f"{self.folder.parent}/", "")


def cause(folder: Path, exit_reply: Reply, memory_bytes: int) -> Ending:
    """Decides why a child exited without finishing.

    Hitting a memory or disk limit often looks like a crash, and must not be blamed on the upload.
    """
    log_tail = _log_tail(folder)
    # Nothing in a child sends SIGKILL; if we did not, the kernel was short of memory.
    killed = exit_reply["exit_code"] == -signal.SIGKILL
    near_cap = exit_reply["peak_bytes"] > 0.9 * memory_bytes
    if killed or near_cap or OUT_OF_MEMORY.search(log_tail):
        return Ending.MEMORY
    if OUT_OF_DISK.search(log_tail):
        return Ending.DISK
    raised = exit_reply["exit_code"] == 1 and "Traceback (most recent call last)" in log_tail
    return Ending.ERROR if raised else Ending.CRASH


def read_result(folder: Path, returns: type[T]) -> Result[T] | None:
    """Returns the call's result.json, or None if it is missing, malformed or too large."""
    path = folder / "result.json"
    try:
        if path.stat().st_size > MAX_RESULT_BYTES:
            return None
        return msgspec.json.decode(path.read_bytes(), type=Result[returns])  # type: ignore[valid-type]
    except (OSError, ValueError, RecursionError):
        return None


def _log_tail(folder: Path) -> str:
    try:
        with (folder / "log").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 16_000))
            return log.read().decode(errors="replace").strip()
    except OSError:
        return ""
