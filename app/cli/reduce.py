"""`graphtriage reduce`: shrink a graph to a small one that fails in the same way and can be shared."""

import sys
from pathlib import Path
from typing import Any

import click

from app.cli.checking import checking
from compiler_core import phrases
from compiler_core import reduce as reducing
from compiler_core.errors import EngineUnavailable, RefusedInput
from compiler_core.export.result import log_safe
from compiler_core.reduce.result import Reduced
from graphtriage._cli.options import as_path, chosen_options, run_options
from graphtriage._cli.status import REFUSED

NOT_TRIED = "WARNING: the time ran out before all of them were tried. Use a larger --timeout."


@click.command()
@click.argument("file")
@click.option(
    "-o",
    "out",
    metavar="OUT",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The small graph.",
)
@run_options
def reduce(file: str, out: Path, inputs: Path | None, **chosen: Any) -> None:
    """Shrink FILE while its root cause stays, and take its names and weights out.

    It writes OUT, the folder OUT.bundle for a bug report, and OUT.names.json, which is for you alone.
    --timeout is the search's budget. Exit status: 2 if nothing was written, else 0.
    """
    folder, names = (out.with_name(f"{out.name}.{end}") for end in ("bundle", "names.json"))
    if out.resolve() == Path(file).resolve() or not out.parent.is_dir():
        raise click.BadParameter("Give a new file, in a folder that exists.", param_hint="-o")
    if folder.is_file() or any(p.name not in reducing.bundle.FILES for p in folder.glob("*")):
        raise click.BadParameter(
            f"{folder} holds other files, which would be shared too.", param_hint="-o"
        )
    last_activity = ""

    def progress(stage: str, activity: str) -> None:
        nonlocal last_activity
        if activity != last_activity:
            last_activity = activity
            click.echo(activity, err=True)

    try:
        with checking(chosen_options(chosen), inputs) as checker, as_path(file) as path:
            reduced = reducing.reduce(
                path,
                checker.options,
                inputs=inputs,
                engine=checker.engine,
                limits=checker.limits,
                progress=progress,
            )
        _write(reduced, out, folder, names)
    except BrokenPipeError:
        raise
    except (RefusedInput, EngineUnavailable, OSError) as error:
        click.echo(log_safe(f"{file}: {error}"), err=True)
        sys.exit(REFUSED)
    click.echo(log_safe(_summary(reduced, out, folder, names)))


def _write(reduced: Reduced, out: Path, folder: Path, names: Path) -> None:
    out.write_bytes(reduced.graph)
    folder.mkdir(exist_ok=True)
    # An earlier result may have needed values that this one does not.
    for name in reducing.bundle.FILES:
        (folder / name).unlink(missing_ok=True)
    for name, content in reduced.bundle.items():
        (folder / name).write_bytes(content)
    names.write_bytes(reduced.reduction.names_file())


def _summary(reduced: Reduced, out: Path, folder: Path, names: Path) -> str:
    reduction = reduced.reduction
    kept = [
        f"  {item.node}, {item.what}{'' if item.is_needed else ' (not tried)'}: {item.shown}"
        for item in reduction.kept
    ]
    lines = [
        f"{out}: {phrases.count(reduction.nodes_after, 'node')}, from {reduction.nodes_before:,}."
        + " The time ran out; a larger --timeout may make it smaller." * (not reduction.is_minimal),
        f"  {reduced.report.summary}",
        "",
        f"To share: {folder}",
        *(
            f"  {name} ({phrases.size(len(content))})"
            for name, content in sorted(reduced.bundle.items())
        ),
        "Its script reproduced the failure."
        if reduction.script_reproduces
        else "Its script did NOT reproduce the failure.",
        f"To check it there: {reduction.check_command}",
        "It keeps op types, shapes, numeric attributes, and "
        + ("these values of yours:" if kept else "none of your values."),
        *kept,
        *[NOT_TRIED] * any(not item.is_needed for item in reduction.kept),
        "",
        f"To keep: {names}",
        f"  The layer at fault is '{reduction.layer}'.",
    ]
    return "\n".join(lines)
