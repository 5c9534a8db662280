"""Runs the user's program as a shell would, and keeps a copy of what it prints."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

STDOUT, STDERR = 1, 2
CHUNK_BYTES = 1 << 16
KEPT_BYTES = 32 << 20  # Of the start of the output, and of its end.
POLL_SECONDS, LINGER_SECONDS = 0.1, 2


class Log:
    """The copy of the output. A full disk loses the copy, and not the program's own output."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        self._tail: deque[bytes] = deque()
        self._written = self._waiting = self._dropped = 0

    def __enter__(self) -> Log:
        return self

    def __exit__(self, *_: object) -> None:
        gap = f"graphtriage: {self._dropped:,} bytes are left out here\n" * bool(self._dropped)
        with self._file, contextlib.suppress(OSError):
            self._file.write(gap.encode() + b"".join(self._tail))

    def write(self, data: bytes) -> None:
        if self._written < KEPT_BYTES:
            self._written += len(data)
            with contextlib.suppress(OSError):
                self._file.write(data)
            return
        self._tail.append(data)
        self._waiting += len(data)
        while self._waiting > KEPT_BYTES:
            size = len(self._tail.popleft())
            self._waiting, self._dropped = self._waiting - size, self._dropped + size


class _Stream:
    """Carries one output of the program to where it would have gone, and to the log."""

    def __init__(self, destination: int, log: Log) -> None:
        self._destination, self._log, self._rest = destination, log, b""
        # A program prints otherwise, and at other times, if it sees that it has no terminal.
        self.is_a_terminal = os.isatty(destination)
        self.reader, self.writer = os.openpty() if self.is_a_terminal else os.pipe()
        if self.is_a_terminal:
            import tty  # noqa: PLC0415 - it needs termios

            tty.setraw(self.writer)
            self.copy_window_size()

    def fileno(self) -> int:
        return self.reader

    def copy_window_size(self) -> None:
        import fcntl  # noqa: PLC0415
        import termios  # noqa: PLC0415

        with contextlib.suppress(OSError):
            size = fcntl.ioctl(self._destination, termios.TIOCGWINSZ, bytes(8))
            fcntl.ioctl(self.reader, termios.TIOCSWINSZ, size)

    def forward(self) -> bool:
        """Passes on what is waiting. Returns False once either side has closed."""
        try:
            data = os.read(self.reader, CHUNK_BYTES)
            # Whole lines are logged, so that the two streams do not mix within one.
            pending = self._rest + data
            end = len(pending) if len(pending) > CHUNK_BYTES else pending.rfind(b"\n") + 1
            self._log.write(pending[:end])
            self._rest = pending[end:]
            left = memoryview(data)
            while left:
                select.select([], [self._destination], [])
                left = left[os.write(self._destination, left) :]
        except OSError:
            return False
        return bool(data)

    def close(self) -> None:
        self._log.write(self._rest + b"\n" * bool(self._rest))
        os.close(self.reader)

    def hand_over(self) -> None:
        """Leaves the stream to `cat`, since closing it would kill what the program left running."""
        subprocess.Popen(
            ["cat"], stdin=self.reader, stdout=self._destination, stderr=subprocess.DEVNULL
        )


def run(command: Sequence[str], environment: dict[str, str], log: Log, shares_stdout: bool) -> int:
    """Returns the program's exit status, which is negative for a signal.

    Unless it `shares_stdout`, its standard output goes to standard error.
    """
    # One stream for both keeps their order where they go to the same place.
    is_merged = not shares_stdout or os.path.samestat(os.fstat(STDOUT), os.fstat(STDERR))
    streams = [_Stream(each, log) for each in ([STDERR] if is_merged else [STDOUT, STDERR])]
    # In a group of its own, the program gets a signal for this group once: when it is passed on. With a
    # terminal it must stay in this one, to be able to read from it.
    has_own_session = not _has_a_terminal()
    child = subprocess.Popen(
        command,
        env=environment,
        stdout=streams[0].writer,
        stderr=streams[-1].writer,
        close_fds=False,
        start_new_session=has_own_session,
    )
    for stream in streams:
        os.close(stream.writer)
    with _passing_signals(child, streams, has_own_session):
        _forward_until_the_end(child, streams)
        return child.wait()


def _forward_until_the_end(child: subprocess.Popen[bytes], streams: list[_Stream]) -> None:
    give_up = float("inf")
    while streams and time.monotonic() < give_up:
        if child.poll() is not None:
            give_up = min(give_up, time.monotonic() + LINGER_SECONDS)
        for stream in select.select(streams, [], [], POLL_SECONDS)[0]:
            if not stream.forward():
                streams.remove(stream)
                stream.close()
    for stream in streams:
        stream.hand_over()
        stream.close()


@contextlib.contextmanager
def _passing_signals(
    child: subprocess.Popen[bytes], streams: list[_Stream], has_own_session: bool
) -> Iterator[None]:
    """Lets the program decide what a signal does, so that the capture outlives it."""

    def handle(number: int, _: object) -> None:
        if number == signal.SIGWINCH:
            for stream in (stream for stream in streams if stream.is_a_terminal):
                stream.copy_window_size()
        if has_own_session and number not in (signal.SIGUSR1, signal.SIGUSR2):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, number)
        elif number not in (signal.SIGINT, signal.SIGQUIT):
            # A terminal sends those two to the program itself.
            child.send_signal(number)

    names = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGWINCH"]
    before = {n: signal.signal(n, handle) for n in (getattr(signal, name) for name in names)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _has_a_terminal() -> bool:
    try:
        open("/dev/tty", "rb").close()
    except OSError:
        return False
    return True
