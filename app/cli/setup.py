import os
from collections.abc import Iterator
from contextlib import contextmanager

import click


@contextmanager
def migrated_database() -> Iterator[None]:
    """Sets Django up. Only the commands that need it pay for the import."""
    # ruff: noqa: PLC0415
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import call_command
    from django.db import DatabaseError, connections

    os.environ["DJANGO_SETTINGS_MODULE"] = "app.settings"
    try:
        django.setup()
        call_command("migrate", verbosity=0)
        yield
    except (DatabaseError, ImproperlyConfigured, OSError, ValueError) as error:
        raise click.ClickException(
            f"Cannot set up the database and data folder: {error}"
        ) from error
    connections.close_all()
