"""Creates runs.

The files are stored first, then the run is committed, and only then is it published.
"""

import hashlib
import logging
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any, cast

import msgspec
from django.conf import settings
from django.core.files.base import ContentFile, File
from django.db import IntegrityError, transaction

from app import logs
from app.accounts.models import Project, User
from app.lifecycle import lease
from app.lifecycle.forms import UploadForm
from app.runs import baselines, blobs, queues
from app.runs.models import FILE_COLUMNS, FormerName, Run
from compiler_core import phrases
from compiler_core.export.result import printable
from compiler_core.intake import names
from compiler_core.options import Options

MAX_NAME = 200
_SAME_REQUEST = (*FILE_COLUMNS, "name", "branch", "commit", "options", "fail_on")

logger = logging.getLogger(__name__)


class QueueFull(Exception):
    """The project has too many queued runs. The message is shown to the user."""


class KeyReused(Exception):
    """An idempotency key was sent again with a different request."""


def require_queue_capacity(project: Project, idempotency_key: str = "") -> None:
    """Raises QueueFull if the project's queue is at its limit.

    Call it before reading the upload. A repeat of an accepted request is always allowed.
    """
    if project.runs.filter(status=Run.Status.QUEUED).count() < settings.QUEUE_PER_PROJECT:
        return
    if not (idempotency_key and project.runs.filter(idempotency_key=idempotency_key).exists()):
        raise QueueFull(
            f"This project has {phrases.count(settings.QUEUE_PER_PROJECT, 'run')} waiting, which is "
            "its limit. Try again later, or cancel some."
        )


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
    fail_on: str = "fatal",
    idempotency_key: str = "",
) -> Run:
    """Stores the files and queues a run. A repeated idempotency key returns the earlier run."""
    name, branch = (printable(text)[:MAX_NAME] for text in (name or file_name, branch))
    name = FormerName.resolve(project, name)
    options = msgspec.structs.replace(options, budgets=project.budgets | options.budgets)
    log_columns = _log_columns(log)
    files = {
        "upload_blob": blobs.put(upload),
        "inputs_blob": blobs.put(inputs) if inputs else "",
        "log_blob": log_columns.get("log_blob", ""),
    }
    own_files = files if branch == project.default_branch else None
    return _create(
        project=project,
        created_by=user,
        name=name,
        baseline=baselines.find(project, name, commit, options, own_files=own_files),
        fail_on=fail_on,
        idempotency_key=idempotency_key,
        file_name=printable(file_name)[-MAX_NAME:],
        branch=branch,
        ordered_at=baselines.first_submitted(project, name, branch, commit),
        commit=commit,
        queue=queues.choose(upload, options.device, options),
        upload_size=upload.seek(0, 2),
        **log_columns | files,
        options=msgspec.to_builtins(options),
    )


def from_form(
    project: Project, user: User | None, form: UploadForm, idempotency_key: str = ""
) -> Run:
    """Submits a valid upload form. Several files are stored as one tar archive."""
    files, paths = form.cleaned_data["file"], form.cleaned_data["paths"]
    name, logs = form.cleaned_data["name"], list(form.cleaned_data["log"])
    with ExitStack() as stack:
        pasted = ContentFile(text := form.cleaned_data["pasted"].encode(), "pasted.txt")
        # If there is also a file, the pasted text is one more log.
        if files and form.cleaned_data["pasted"].strip():
            logs.append(pasted)
        file = files[0] if files else pasted
        file_name = str(file.name)
        if not files:
            # Two pastes are seldom builds of one model, which a shared name would make them.
            name = name or f"pasted {hashlib.sha256(text).hexdigest()[:7]}"
        if len(files) > 1:
            file = stack.enter_context(bundled(dict(zip(paths, files, strict=True))))
            stem = _name_for_several(paths)
            name, file_name = name or stem, f"{stem}.tar"
        return submit(
            project,
            user,
            file,
            file_name,
            form.options(),
            name=name,
            inputs=form.cleaned_data["inputs"],
            log=stack.enter_context(as_one_log(logs)),
            branch=form.cleaned_data["branch"],
            commit=form.cleaned_data["commit"],
            fail_on=form.cleaned_data["fail_on"] or "fatal",
            idempotency_key=idempotency_key,
        )


def _name_for_several(paths: list[str]) -> str:
    """Names an upload of several files after their folder, or else after the model among them."""
    if "/" in min(paths):
        return min(paths).partition("/")[0]
    return PurePosixPath(max(filter(names.OF_A_MODEL.search, paths), default=max(paths))).stem


@contextmanager
def as_one_log(logs: Sequence[Any]) -> Iterator[IO[bytes] | None]:
    """Yields the logs as one file, since a run stores only one. Several become a tar archive."""
    if len(logs) < 2:
        yield logs[0] if logs else None
        return
    by_name: dict[str, IO[bytes]] = {}
    for number, log in enumerate(logs, 1):
        by_name[f"{number}/{log.name}" if log.name in by_name else log.name] = log
    with bundled(by_name) as bundle:
        yield cast(IO[bytes], File(bundle, "logs"))


def rerun(
    run: Run,
    user: User | None,
    options: Options,
    inputs: IO[bytes] | None,
    keep_inputs: bool,
    log: IO[bytes] | None = None,
    *,
    kind: Run.Kind = Run.Kind.CHECK,
    symptom: str = "",
) -> Run:
    """Queues a child run of the same upload, with new options and optionally new inputs or logs."""
    options = msgspec.structs.replace(options, budgets={})  # A rerun has no baseline.
    earlier_inputs = run.inputs_blob if keep_inputs else ""
    is_of_a_log = run.queue == Run.Queue.LOGS and kind == Run.Kind.CHECK
    return _create(
        project=run.project,
        created_by=user,
        parent=run,
        kind=kind,
        symptom=symptom,
        fail_on=run.fail_on,
        name=run.name,
        file_name=run.file_name,
        # A rerun gets no branch, so that it never becomes a baseline or marks a branch's problem as
        # gone.
        commit=run.commit,
        ordered_at=run.ordered_at,
        queue=Run.Queue.LOGS if is_of_a_log else queues.of_options(options),
        upload_blob=run.upload_blob,
        upload_size=run.upload_size,
        inputs_blob=blobs.put(inputs) if inputs else earlier_inputs,
        **(_log_columns(log) or {"log_blob": run.log_blob, "log_name": run.log_name}),
        options=msgspec.to_builtins(options),
    )


@contextmanager
def bundled(files: dict[str, IO[bytes]]) -> Iterator[IO[bytes]]:
    """Yields a tar archive of the files, which are keyed by path.

    The same files always give the same bytes.
    """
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
    try:
        with transaction.atomic():
            run = Run.objects.create(**columns, toolchain=columns["options"]["toolchain"])
    except IntegrityError:
        # The unique index settles a race. If two requests looked first, neither would find the
        # other's run.
        key = columns.get("idempotency_key")
        earlier = key and columns["project"].runs.filter(idempotency_key=key).first()
        if not isinstance(earlier, Run):
            raise
        # An earlier release stored fewer options.
        earlier.options = msgspec.to_builtins(earlier.chosen_options)
        # The project's budgets may have changed since. A budget of the request's own must be the same.
        defaults, asked = columns["project"].budgets.items(), columns["options"]["budgets"].items()
        if asked - defaults <= earlier.options["budgets"].items():
            earlier.options["budgets"] = columns["options"]["budgets"]
        if earlier.asked_for_a_gpu:
            columns["options"] |= {"device": "cpu"}
        if any(getattr(earlier, name) != columns.get(name, "") for name in _SAME_REQUEST):
            raise KeyReused from None
        return earlier
    with logs.about(run.pk):
        logger.info("Accepted", extra={"project": run.project.slug, "queue": run.queue})
    transaction.on_commit(partial(lease.publish, run.pk))
    return run
