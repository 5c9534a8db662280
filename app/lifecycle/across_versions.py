"""Runs one upload on several toolchains, and tabulates the findings.

The extra runs are children of the original run, of the kind "version".
"""

from collections.abc import Iterable
from uuid import UUID

import msgspec
from django.db import transaction

from app.accounts.models import User
from app.lifecycle import submit
from app.runs.models import Finding, Run
from compiler_core import phrases
from compiler_core.report import Severity, Verdict

OUTCOME_PHRASES: dict[str, str] = {
    Verdict.FATAL: "fails on",
    Verdict.DEGRADED: "is degraded on",
    Verdict.INCONCLUSIVE: "could not be checked on",
    "passes": "passes on",
    "active": "is still being checked on",
}


class ToolchainRun(msgspec.Struct):
    """One column of the table: the run on one toolchain."""

    run: UUID
    toolchain: str
    engine: str  # Includes the version, once the run has reported it.
    status: str
    verdict: str | None


class Row(msgspec.Struct):
    """One symptom, with its outcome on each toolchain."""

    symptom: str
    title: str
    pass_name: str | None = msgspec.field(name="pass")
    # One for each toolchain: a severity, "absent", or "not checked".
    cells: list[str] = []


class Table(msgspec.Struct):
    summary: str
    versions: list[ToolchainRun]
    findings: list[Row]


class NotComparable(Exception):
    """The run cannot be repeated on other toolchains. The message is shown to the user."""


def original_run(run: Run) -> Run:
    return run.parent if run.kind == Run.Kind.VERSION and run.parent else run


@transaction.atomic
def start(run: Run, user: User | None, toolchains: Iterable[str]) -> None:
    """Queues a run on each toolchain that has no finished or active run of this upload."""
    original = original_run(run)
    if not original.allows_follow_ups:
        raise NotComparable("Only an uploaded graph or module can be run on other versions.")
    known = {each.toolchain for each in _runs(original) if each.is_active or each.verdict}
    for name in dict.fromkeys(name for name in toolchains if name not in known):
        submit.require_queue_capacity(original.project)
        other = msgspec.structs.replace(original.chosen_options, toolchain=name)
        submit.rerun(original, user, other, inputs=None, keep_inputs=True, kind=Run.Kind.VERSION)


def table(run: Run) -> Table:
    """Returns the findings of the original run and its toolchain runs, the worst first."""
    runs = _runs(original_run(run))
    versions = [
        ToolchainRun(r.pk, r.toolchain, _engine(r), r.status, r.verdict or None) for r in runs
    ]
    findings = list(
        Finding.objects.filter(run__in=runs).only(
            "run", "symptom", "severity", "title", "pass_name"
        )
    )
    findings.sort(key=lambda finding: -Severity(finding.severity).rank)
    found = {(f.run_id, f.symptom): f.severity for f in reversed(findings)}
    rows: dict[str, Row] = {}
    for finding in findings:
        cells = [found.get((r.pk, finding.symptom)) or _cell_without_finding(r) for r in runs]
        rows.setdefault(
            finding.symptom, Row(finding.symptom, finding.title, finding.pass_name, cells)
        )
    return Table(_summary(versions), versions, list(rows.values()))


def _runs(original: Run) -> list[Run]:
    """Returns the latest run on each toolchain."""
    others = original.children.filter(kind=Run.Kind.VERSION).order_by("created_at")
    return list({each.toolchain: each for each in (original, *others)}.values())


def _engine(run: Run) -> str:
    versions = run.report["toolchain"] if run.report else {}
    return phrases.engines(versions) or run.toolchain


def _cell_without_finding(run: Run) -> str:
    """Returns the cell for a run that lacks a finding.

    A run that stopped at another failure may never have reached it.
    """
    was_checked = run.verdict and run.verdict not in (Verdict.FATAL, Verdict.INCONCLUSIVE)
    return "absent" if was_checked else "not checked"


def _summary(versions: list[ToolchainRun]) -> str:
    groups: dict[str, list[str]] = {outcome: [] for outcome in OUTCOME_PHRASES}
    for version in versions:
        outcome = (
            "active" if version.status in Run.ACTIVE else version.verdict or Verdict.INCONCLUSIVE
        )
        groups.get(outcome, groups["passes"]).append(version.engine)
    clauses = (
        f"{OUTCOME_PHRASES[outcome]} {phrases.listing(names)}"
        for outcome, names in groups.items()
        if names
    )
    return f"It {', '.join(clauses)}."
