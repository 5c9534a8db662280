"""A process's folder for jobs or uploads. A lock shows that it is in use, and dies with the process."""

import fcntl
import os
import shutil
import tempfile
from pathlib import Path

PREFIX = "worker-"


def claim(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    draft = Path(tempfile.mkdtemp(dir=parent))
    fcntl.flock(os.open(draft, os.O_RDONLY), fcntl.LOCK_EX)
    # Named only once it is locked, so that no other process takes it for abandoned.
    return draft.rename(draft.with_name(PREFIX + draft.name))


def give_up(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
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
            shutil.rmtree(folder, ignore_errors=True)
        finally:
            os.close(descriptor)
