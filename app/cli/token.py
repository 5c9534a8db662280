"""`graphtriage token`: create API tokens, on the server's own machine."""

import re
from pathlib import Path

import click

from app import data_folder
from app.cli.options import data_dir_option
from app.cli.setup import migrated_database


@click.group()
def token() -> None:
    """Make API tokens."""


@token.command()
@click.option("--project", "slug", metavar="SLUG", required=True, help="It is made if needed.")
@click.option("--name", default="command line", show_default=True, help="To tell it from others.")
@click.option("--read-only", is_flag=True)
@click.option(
    "--administers",
    type=click.Choice(["project", "server"]),
    help="Also lets it change the project's settings, and with `server` the users too.",
)
@data_dir_option
def create(
    slug: str, name: str, read_only: bool, data_dir: Path | None, administers: str | None = None
) -> None:
    """Print a new token, and nothing else. It cannot be shown again."""
    if not re.fullmatch(r"[-\w]{1,50}", slug, re.ASCII):
        raise click.BadParameter("Use up to 50 letters, digits, - and _.", param_hint="--project")
    data_folder.select(data_dir)
    with migrated_database():
        # ruff: noqa: PLC0415 - models need Django set up
        from app.accounts import tokens
        from app.accounts.models import Project

        project = Project.objects.filter(former_slugs__slug=slug).first()
        project = project or Project.objects.get_or_create(slug=slug, defaults={"name": slug})[0]
        secret = tokens.issue(
            project, name[:100], can_write=not read_only, administers=administers or ""
        )
        click.echo(secret)
