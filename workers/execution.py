"""Executes one run: a check or a reduction."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings

from app.lifecycle import reductions
from app.runs import baselines, blobs, log_words, reports
from app.runs.models import Run
from compiler_core.limits import Limits
from compiler_core.pipeline import diagnose
from compiler_core.reduce import reduce
from compiler_core.report import Mode, Report
from compiler_core.sandbox import Engine
from workers.blob_writer import BlobWriter
from workers.heartbeat import Heartbeat


class RetryLater(Exception):
    """This worker cannot execute the run now, through no fault of the upload.

    The message is shown to the user.
    """


def execute_run(
    claimed: Run,
    engine: Engine,
    heartbeat: Heartbeat,
    limits: Limits | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> tuple[Report, dict[str, Any]]:
    """Checks or reduces the upload. Returns the report, and any more columns to store on the run."""
    options = claimed.chosen_options
    with engine.folder() as folder, BlobWriter() as writer:
        upload = _fetch(claimed.upload_blob, folder / "upload")
        inputs = _fetch(claimed.inputs_blob, folder / "inputs") if claimed.inputs_blob else None
        shared: dict[str, Any] = {
            "inputs": inputs,
            "engine": engine,
            "limits": limits or settings.LIMITS,
            "progress": heartbeat.progress,
            "cancelled": lambda: heartbeat.lost.is_set() or should_stop(),
            "keep_snapshot": lambda digest, graph: writer.write(graph),
        }
        if claimed.kind == Run.Kind.REDUCTION:
            reduced = reduce(upload, options, symptom=claimed.symptom, **shared)
            files = {name: writer.write(content) for name, content in reduced.bundle.items()}
            return reduced.report, reductions.columns(reduced.reduction, files)
        log = _fetch(claimed.log_blob, folder / "given-log") if claimed.log_blob else None
        shared |= {"name": claimed.file_name, "log": log, "log_name": claimed.log_name}
        team_rules = [rule.as_team_rule() for rule in claimed.project.rules.all()]
        baseline = partial(_baseline_report, claimed)
        report = diagnose(upload, options, team_rules=team_rules, baseline=baseline, **shared)
    return report, {"log_words": log_words.of(report)}


def _baseline_report(run: Run, mode: Mode) -> Report | None:
    baseline = baselines.in_mode(run, mode)
    return reports.load(baseline, with_passes=False) if baseline else None


def _fetch(digest: str, path: Path) -> Path:
    try:
        return blobs.copy_to(digest, path)
    except FileNotFoundError as error:
        raise RetryLater(
            "A worker did not find the upload. Do all share GRAPHTRIAGE_BLOBS?"
        ) from error
