"""Offers lost runs again, and sends webhooks: `python -m workers.sweeper`. Any number may run."""

import logging
import os
import threading
import time
from collections.abc import Callable

import django
from django.db import DatabaseError, InterfaceError, connection

SWEEP_SECONDS = 2

logger = logging.getLogger("workers.sweeper")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "app.settings")
    django.setup()
    # ruff: noqa: PLC0415 - models need Django set up
    from app.accounts import throttle
    from app.runs import lease
    from app.webhooks import sending

    # Apart, so that a slow receiver does not hold up a lost run.
    threading.Thread(target=_repeat, args=[sending.send_due], daemon=True).start()
    _repeat(lease.sweep, throttle.sweep)


def _repeat(*chores: Callable[[], None]) -> None:
    while True:
        for chore in chores:
            try:
                chore()
            except (DatabaseError, InterfaceError) as error:
                logger.warning("Could not sweep: %s", error)
                connection.close()
            except Exception:
                logger.exception("%s failed, and will be tried again", chore.__name__)
        time.sleep(SWEEP_SECONDS)


if __name__ == "__main__":
    main()
