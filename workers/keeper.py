"""Stores a run's snapshots while the run goes on, since each waits for a disk or a bucket."""

import io
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from app.runs import blobs
from compiler_core.limits import MIB
from workers.patience import patiently

MOST_WAITING_BYTES = 16 * MIB
# They outlast a run, because each thread has its own connection to a bucket.
_writers = ThreadPoolExecutor(4, "keeper")


class Keeper:
    """When its block ends without an error, everything that it was given is stored."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Future[None], int]] = deque()
        self._given: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            while self._waiting and not failure:
                self._waiting.popleft()[0].result()
        finally:
            wait([written for written, _ in self._waiting if not written.cancel()])

    def keep(self, content: bytes) -> str:
        """Returns its digest. May raise the error of an earlier one."""
        source = io.BytesIO(content)
        digest = patiently(lambda: blobs.reserve(source))
        if digest not in self._given:
            self._given.add(digest)
            self._waiting.append((_writers.submit(blobs.write, digest, source), len(content)))
        while self._waiting and (self._waiting[0][0].done() or self._holds_too_much()):
            self._waiting.popleft()[0].result()
        return digest

    def _holds_too_much(self) -> bool:
        return sum(size for _, size in self._waiting) > MOST_WAITING_BYTES
