"""The `graphtriage` command. Only `serve` and `manage` load Django, and only when they run."""

import click

from app.cli.check import check
from app.cli.diff import diff
from app.cli.manage import manage
from app.cli.serve import serve


@click.group(commands=[check, diff, manage, serve])
@click.version_option(package_name="graphtriage")
def main() -> None:
    """Does this TensorFlow compiler message matter, and if so, what caused it?"""
