"""Make runs: store the file, commit the run, and only then ring for a worker."""

import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import msgspec
from django.conf import settings
from django.db import transaction

from app.accounts.models import Project, User
from app.runs import blobs, lease
from app.runs.models import Run
from compiler_core.export.result import printable
from compiler_core.options import Options

MAX_NAME = 200


def submit(
    project: Project,
    user: User | None,
    upload: IO[bytes],
    file_name: str,
    options: Options,
    *,
    name: str = "",
    inputs: IO[bytes] | None = None,
    log: IO[bytes] | None = None,
    branch: str = "",
    commit: str = "",
) -> Run:
    return _create(
        project=project,
        created_by=user,
        name=printable(name or file_name)[:MAX_NAME],
        file_name=printable(file_name)[-MAX_NAME:],
        branch=printable(branch)[:MAX_NAME],
        commit=commit,
        upload_blob=blobs.put(upload),
        upload_size=upload.seek(0, 2),
        inputs_blob=blobs.put(inputs) if inputs else "",
        **_log_columns(log),
        options=msgspec.to_builtins(options),
    )


def rerun(
    run: Run,
    user: User,
    options: Options,
    inputs: IO[bytes] | None,
    keep_inputs: bool,
    log: IO[bytes] | None = None,
) -> Run:
    earlier_inputs = run.inputs_blob if keep_inputs else ""
    return _create(
        project=run.project,
        created_by=user,
        parent=run,
        name=run.name,
        file_name=run.file_name,
        branch=run.branch,
        commit=run.commit,
        upload_blob=run.upload_blob,
        upload_size=run.upload_size,
        inputs_blob=blobs.put(inputs) if inputs else earlier_inputs,
        **(_log_columns(log) or {"log_blob": run.log_blob, "log_name": run.log_name}),
        options=msgspec.to_builtins(options),
    )


@contextmanager
def bundled(files: dict[str, IO[bytes]]) -> Iterator[IO[bytes]]:
    """Several files, by path, as one tar. The same files always give the same bytes."""
    with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as bundle:
        with tarfile.open(fileobj=bundle, mode="w", errors="replace") as archive:
            for path, file in sorted(files.items()):
                member = tarfile.TarInfo(path)
                member.size = file.seek(0, 2)
                file.seek(0)
                archive.addfile(member, file)
        yield bundle


def _log_columns(log: IO[bytes] | None) -> dict[str, Any]:
    return {"log_blob": blobs.put(log), "log_name": printable(log.name)[-MAX_NAME:]} if log else {}


def _create(**columns: Any) -> Run:
    run = Run.objects.create(**columns)
    transaction.on_commit(partial(lease.publish, run.pk))
    return run
