"""One file to upload for whatever `check` would take."""

import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from compiler_core import intake
from compiler_core.errors import RefusedInput
from compiler_core.intake import layout
from compiler_core.limits import Limits


@contextmanager
def packed(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """With its file name. A folder, or a graph with its checkpoint beside it, becomes an archive."""
    if path.is_dir():
        root, files = path, layout.files_under(path, Limits())
    elif path.is_file():
        beside = layout.companions(path, intake.identify(path).kind, Limits(), whole_folder=False)
        root, files = path.parent, [path, *beside.files.values()]
    else:
        raise RefusedInput("There is no such file or folder.")
    if not files:
        raise RefusedInput("This folder is empty.")
    if files == [path]:
        with path.open("rb") as file:
            yield file, path.name
        return
    with tempfile.TemporaryFile() as bundle:
        with tarfile.open(
            fileobj=bundle, mode="w:gz", compresslevel=1, dereference=True
        ) as archive:
            for member in files:
                archive.add(member, str(member.relative_to(root)), recursive=False)
        yield bundle, f"{path.resolve().name}.tar.gz"
