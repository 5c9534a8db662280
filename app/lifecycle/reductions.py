"""Starts and reads reductions: runs that shrink their parent's upload around one finding."""

from typing import Any

import msgspec

from app.accounts.models import User
from app.lifecycle import submit
from app.runs import blobs, reports
from app.runs.models import Run
from compiler_core.reduce import bundle
from compiler_core.reduce.result import Reduction

PARTS = ("bundle", "graph", "names")


class NotReducible(Exception):
    """The run has no finding that can be reduced. The message is shown to the user."""


def start(run: Run, user: User | None, symptom: str = "") -> Run:
    """Queues a reduction of a finding, or returns the active reduction of that finding."""
    named = run.findings.filter(symptom=symptom) if symptom else run.findings.all()
    finding = next((each for each in reports.findings(named) if each.is_reducible), None)
    if not finding or not run.allows_follow_ups:
        raise NotReducible(
            "Only a fatal finding of an uploaded graph or module, or a hazard in its results, can be reduced."
        )
    same = run.children.filter(kind=Run.Kind.REDUCTION, symptom=finding.symptom)
    if active := same.filter(status__in=Run.ACTIVE).first():
        return active
    submit.require_queue_capacity(run.project)
    return submit.rerun(
        run,
        user,
        run.chosen_options,
        inputs=None,
        keep_inputs=True,
        kind=Run.Kind.REDUCTION,
        symptom=finding.symptom,
    )


def latest(run: Run) -> dict[str, Run]:
    """Returns the run's latest reduction for each symptom, unless that was cancelled."""
    made = run.children.filter(kind=Run.Kind.REDUCTION).exclude(status=Run.Status.CANCELLED)
    return {each.symptom: each for each in made.defer("report").order_by("created_at")}


def columns(reduction: Reduction, files: dict[str, str]) -> dict[str, Any]:
    """Returns the run's columns for a finished reduction. `files` maps file names to blob digests."""
    return {"reduction": reports.storable(reduction) | {"files": files}}


def of(run: Run) -> Reduction:
    return msgspec.convert(run.reduction, Reduction)


def files(run: Run) -> dict[str, bytes]:
    return {name: blobs.read(digest) for name, digest in sorted(_digests(run).items())}


def part(run: Run, which: str) -> tuple[str, bytes]:
    """Returns the file name and the content of one of `PARTS`."""
    reduction = of(run)
    if which == "names":
        return "names.json", reduction.names_file()
    if which == "graph":
        return reduction.file_name, blobs.read(_digests(run)[reduction.file_name])
    return "reduced.zip", bundle.zipped(files(run))


def _digests(run: Run) -> dict[str, str]:
    return dict(run.reduction["files"]) if run.reduction else {}
