import logging
import time
from collections.abc import Callable
from typing import TypeVar

from django.db import connection

from app import outages

T = TypeVar("T")

PAUSE_SECONDS = 0.5
# An error of this kind that outlasts it is more likely the query's fault than an outage.
LONGEST_SECONDS = 600

logger = logging.getLogger(__name__)


def patiently(step: Callable[[], T]) -> T:
    """Waits for the database to come back, so that its restart wastes no work. `step` may repeat."""
    give_up_at = None
    while True:
        try:
            return step()
        except outages.OF_THE_DATABASE as error:
            connection.close()
            if give_up_at is None:
                logger.warning("Waiting for the database: %s", str(error).strip())
                give_up_at = time.monotonic() + LONGEST_SECONDS
            elif time.monotonic() > give_up_at:
                raise
            time.sleep(PAUSE_SECONDS)
