"""The calls made for one upload, each in a confined child under the job's deadline and caps."""

import itertools
import json
import os
import queue
import re
import shutil
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from compiler_core.errors import Cancelled, DiskFull, EngineUnavailable
from compiler_core.limits import GIB, MIB, Limits
from compiler_core.sandbox import seccomp, usage
from compiler_core.sandbox.parent_process import ParentProcess, Reply

T = TypeVar("T")
R = TypeVar("R")

WATCH_SECONDS = 0.02
DISK_WATCH_SECONDS = 0.25
MAX_RESULT_BYTES = 256 * MIB
SIDE_BY_SIDE = min(2, os.cpu_count() or 1)
SIDE_BY_SIDE_MEMORY_SHARE = 0.4
OUT_OF_MEMORY = re.compile(
    r"std::bad_alloc|MemoryError|[Oo]ut of memory|Cannot allocate memory|pthread_create\(\) failed"
)
OUT_OF_DISK = re.compile(r"File too large|No space left on device")


class Ending(StrEnum):
    FINISHED = "finished"
    TIME = "time"
    MEMORY = "memory"
    DISK = "disk"
    CRASH = "crash"
    ERROR = "error"  # An exception in our own code.


class _Result(msgspec.Struct, Generic[T]):
    observed: T
    finished: bool


@dataclass(frozen=True)
class Outcome(Generic[T]):
    ending: Ending
    observed: T | None  # The last checkpoint, if the call did not finish.
    folder: Path
    seconds: float
    peak_bytes: int = 0
    exit_code: int = 0

    @property
    def finished(self) -> bool:
        return self.ending is Ending.FINISHED

    def how_it_died(self) -> str:
        if self.exit_code >= 0:
            return f"exit status {self.exit_code}"
        return {int(s): s.name for s in signal.Signals}.get(-self.exit_code, "a signal")

    def last_words(self) -> str:
        return _log_tail(self.folder).replace(f"{self.folder.parent}/", "")


class Job:
    """Calls may be made from several threads. A child reads the job and writes its own folder."""

    def __init__(
        self,
        parent: ParentProcess,
        folder: Path,
        limits: Limits,
        confined: bool,
        cancelled: Callable[[], bool],
        gpu_id: str | None = None,
    ) -> None:
        self.folder = folder
        self.limits = limits
        self.peak_bytes = 0
        self._parent = parent
        self._gpu_id = gpu_id or os.environ.get("CUDA_VISIBLE_DEVICES")
        self._has_used_a_gpu = False
        self._confined = confined
        self._cancelled = cancelled
        self._deadline = time.monotonic() + limits.seconds
        self._numbers = itertools.count()

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @contextmanager
    def part(self, seconds: float) -> Iterator[None]:
        """A piece of the job with an earlier deadline, whose calls' folders are removed after it."""
        whole, earlier = self._deadline, set(self.folder.iterdir())
        self._deadline = min(whole, time.monotonic() + seconds)
        try:
            yield
        finally:
            self._deadline = whole
            for folder in set(self.folder.iterdir()) - earlier:
                shutil.rmtree(folder, ignore_errors=True)

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Side by side, while that is safe: each child has the whole memory cap, and the whole GPU."""
        roomy = self.peak_bytes < SIDE_BY_SIDE_MEMORY_SHARE * self.limits.memory_bytes
        with ThreadPoolExecutor(SIDE_BY_SIDE if roomy and not self._has_used_a_gpu else 1) as pool:
            try:
                return list(pool.map(work, items))
            except BaseException:
                # Ends the calls that other threads are waiting for.
                self._cancelled = lambda: True
                raise

    def call(
        self,
        task: str,
        arguments: object,
        returns: type[T],
        seconds: float | None = None,
        *,
        parent: ParentProcess | None = None,
        gpu: bool = False,
    ) -> Outcome[T]:
        """Run a task, for at most `seconds` or the job's remaining time.

        `parent` is that of another engine than the job's. `gpu` opens the sandbox to CUDA.
        """
        if self._cancelled():
            raise Cancelled
        self._has_used_a_gpu |= gpu
        folder = self.folder / f"{next(self._numbers)}-{task}"
        folder.mkdir()
        (folder / "arguments.json").write_text(json.dumps(arguments))
        started = time.monotonic()
        allowed = self.seconds_left if seconds is None else seconds
        stopped_for, exit_reply = self._supervise(
            parent or self._parent, task, folder, started + allowed, gpu
        )
        result = _read_result(folder, returns)
        if not stopped_for and self._is_out_of_room():
            stopped_for, result = Ending.DISK, None
        self.peak_bytes = max(self.peak_bytes, exit_reply["peak_bytes"])
        finished = result is not None and result.finished
        return Outcome(
            Ending.FINISHED if finished else stopped_for or self._cause(folder, exit_reply),
            result.observed if result else None,
            folder,
            time.monotonic() - started,
            exit_reply["peak_bytes"],
            exit_reply["exit_code"],
        )

    def _supervise(
        self, parent: ParentProcess, task: str, folder: Path, deadline: float, gpu: bool
    ) -> tuple[Ending | None, Reply]:
        call, replies = parent.fork(
            task=task,
            job=str(self.folder),
            folder=str(folder),
            seccomp=seccomp.program(gpu).hex() if self._confined else "",
            gpu=gpu,
            visible_gpus=self._gpu_id,
            # A backstop for the watchdog. It counts thread stacks and untouched pages too.
            data_bytes=2 * self.limits.memory_bytes + 2 * GIB + (os.cpu_count() or 1) * 64 * MIB,
            file_bytes=self.limits.disk_bytes,
        )
        pid = _alive(replies.get())["pid"]
        resident_bytes = usage.resident_bytes_with_children if gpu else usage.resident_bytes
        stopped_for = None
        next_disk_check = time.monotonic() + DISK_WATCH_SECONDS
        try:
            while not stopped_for:
                try:
                    return None, _alive(replies.get(timeout=WATCH_SECONDS))
                except queue.Empty:
                    now = time.monotonic()
                if self._cancelled():
                    raise Cancelled
                if now > deadline:
                    stopped_for = Ending.TIME
                elif resident_bytes(pid) > self.limits.memory_bytes:
                    stopped_for = Ending.MEMORY
                elif self._is_out_of_room():
                    stopped_for = Ending.DISK
                elif now > next_disk_check:
                    next_disk_check = now + DISK_WATCH_SECONDS
                    if usage.disk_bytes(self.folder) > self.limits.disk_bytes:
                        stopped_for = Ending.DISK
        except BaseException:
            if parent.alive:
                parent.kill(call)
                replies.get()
            raise
        parent.kill(call)
        return stopped_for, _alive(replies.get())

    def _is_out_of_room(self) -> bool:
        """By its own doing. Where others filled the disk, nothing that the job saw can be trusted."""
        if not usage.is_disk_full(self.folder):
            return False
        if usage.fills_its_disk(self.folder):
            return True
        raise DiskFull(f"The disk that holds {self.folder.parent} is full.")

    def _cause(self, folder: Path, exit_reply: Reply) -> Ending:
        """A cap that is hit often looks like a crash, and must not be blamed on the upload."""
        said = _log_tail(folder)
        # Nothing in a child sends SIGKILL; if we did not, the kernel was short of memory.
        killed = exit_reply["exit_code"] == -signal.SIGKILL
        near_cap = exit_reply["peak_bytes"] > 0.9 * self.limits.memory_bytes
        if killed or near_cap or OUT_OF_MEMORY.search(said):
            return Ending.MEMORY
        if OUT_OF_DISK.search(said):
            return Ending.DISK
        raised = exit_reply["exit_code"] == 1 and "Traceback (most recent call last)" in said
        return Ending.ERROR if raised else Ending.CRASH


def _alive(reply: Reply | None) -> Reply:
    if reply is None:
        raise EngineUnavailable("The engine's parent process died.")
    return reply


def _read_result(folder: Path, returns: type[T]) -> _Result[T] | None:
    path = folder / "result.json"
    try:
        if path.stat().st_size > MAX_RESULT_BYTES:
            return None
        return msgspec.json.decode(path.read_bytes(), type=_Result[returns])  # type: ignore[valid-type]
    except (OSError, ValueError, RecursionError):
        return None


def _log_tail(folder: Path) -> str:
    try:
        with (folder / "log").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 16_000))
            return log.read().decode(errors="replace").strip()
    except OSError:
        return ""
