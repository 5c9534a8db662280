import os
import sys
from collections.abc import Sequence

import click


def run_django_command(arguments: Sequence[str]) -> None:
    # ruff: noqa: PLC0415
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "app.settings")
    try:
        execute_from_command_line(["graphtriage manage", *arguments])
    except (ImproperlyConfigured, OperationalError) as error:
        sys.exit(f"Error: {str(error).strip()}")


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run one of Django's commands."""
    run_django_command(arguments)
