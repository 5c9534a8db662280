import gc
from collections.abc import Iterator
from contextlib import contextmanager

from compiler_core.graph import collector


@contextmanager
def loading() -> Iterator[None]:
    """For what a process loads once and keeps.

    The collector would walk it in vain: while it grows, in the middle of requests, and at the exit.
    """
    with collector.paused():
        yield
        gc.freeze()
