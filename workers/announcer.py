import contextlib
import logging
import threading
from typing import Self

from django.conf import settings
from django.db import connection

from app import outages
from workers.slot import Slot

MOST_SECONDS = 5

logger = logging.getLogger(__name__)


class Announcer:
    """Keeps a slot on the roster."""

    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _repeat(self) -> None:
        seconds = 0.0
        while not self._done.wait(seconds):
            seconds = min(MOST_SECONDS, settings.LEASE_SECONDS / 4)
            try:
                self._slot.announce()
            except outages.OF_THE_DATABASE:
                connection.close()
            except Exception:
                logger.exception("The worker could not announce itself")
        with contextlib.suppress(*outages.OF_THE_DATABASE):
            connection.close()
