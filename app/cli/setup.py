"""Sets Django up for the commands that need it. Only they pay for the import."""

# ruff: noqa: PLC0415
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from app import startup

MIGRATION_LOCK = 0x67726170


@contextmanager
def django_ready(doing: str = "set up the database and data folder") -> Iterator[None]:
    with startup.loading():
        import django
        from django.core.exceptions import ImproperlyConfigured
        from django.db import DatabaseError, connections

    os.environ["DJANGO_SETTINGS_MODULE"] = "app.settings"
    try:
        with startup.loading():
            django.setup()
        yield
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from error
    except (DatabaseError, OSError, ValueError) as error:
        raise click.ClickException(f"Cannot {doing}: {error}") from error
    connections.close_all()


@contextmanager
def migrated_database(wait_seconds: float = 0) -> Iterator[None]:
    """Any number of processes may start at once; one migrates, and the others wait for it."""
    with django_ready():
        from django.core.management import call_command

        _connect(time.monotonic() + wait_seconds)
        with _alone():
            with startup.loading():
                call_command("migrate", verbosity=0)
            yield


def _connect(deadline: float) -> None:
    from django.db import OperationalError, connection

    has_said_so = False
    while True:
        try:
            return connection.ensure_connection()
        except OperationalError:
            if time.monotonic() > deadline:
                raise
            if not has_said_so:
                click.echo("Waiting for the database.", err=True)
            has_said_so = True
            time.sleep(1)


@contextmanager
def _alone() -> Iterator[None]:
    from django.conf import settings
    from django.db import connection

    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        yield  # It ends with the connection.
        return
    with (settings.DATA_DIR / "migration-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
