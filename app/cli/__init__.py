"""The `graphtriage` command. Only `serve`, `token` and `manage` load Django, and only when they run."""

import click

from app.cli.check import check
from app.cli.diff import diff
from app.cli.manage import manage
from app.cli.serve import serve
from app.cli.submit import submit
from app.cli.token import token


@click.group(commands=[check, diff, manage, serve, submit, token])
@click.version_option(package_name="graphtriage")
def main() -> None:
    """Does this TensorFlow compiler message matter, and if so, what caused it?"""
