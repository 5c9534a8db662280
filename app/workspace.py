"""Gives each process a folder for its jobs or uploads.

A file lock shows that the folder is in use, and is released when the process dies.
"""

import fcntl
import os
import shutil
import tempfile
from pathlib import Path

PREFIX = "worker-"


def claim(parent: Path) -> Path:
    """Creates a folder under `parent`, and locks it for the life of this process."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    folder = Path(tempfile.mkdtemp(dir=parent))
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    # Add the prefix only after locking, so that no other process removes it as abandoned.
    return folder.rename(folder.with_name(PREFIX + folder.name))


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    """Removes the folders whose process has died."""
    for folder in parent.glob(f"{PREFIX}*"):
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except (FileNotFoundError, PermissionError):
            continue
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            continue
        else:
            remove(folder)
        finally:
            os.close(descriptor)
