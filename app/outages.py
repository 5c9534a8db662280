"""Failures of what the server stands on. They pass, and no upload is to blame for them."""

import errno

from django.db import InterfaceError, OperationalError

from app.runs.storage import StorageUnavailable
from compiler_core.errors import DiskFull

OF_THE_DATABASE = (OperationalError, InterfaceError)


def describe(error: BaseException | None) -> str:
    """A sentence that any user may read. Empty if the error is of another kind."""
    if isinstance(error, OF_THE_DATABASE):
        return "The database does not answer."
    if isinstance(error, StorageUnavailable):
        return "The file storage does not answer."
    no_space = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return "The server's disk is full." if no_space or isinstance(error, DiskFull) else ""
