"""Judge a run against its baseline and the team's decisions as they stand now."""

from collections.abc import Callable

from app.runs.models import Finding, Run
from app.triage.models import Problem
from compiler_core import phrases
from compiler_core.gate import Gate, GatedProblem
from compiler_core.report import Severity

UNFINISHED = {
    Run.Status.QUEUED: "The run has not started.",
    Run.Status.RUNNING: "The run has not finished.",
    Run.Status.CANCELLED: "The run was cancelled.",
}


def judge(run: Run, fail_on: Severity | None = None, absolute: Callable[[str], str] = str) -> Gate:
    # An automatic mode is settled only once the graph is read, and may differ from the baseline's.
    baseline = (
        Run.objects.filter(pk=run.baseline_id, mode=run.mode).values_list("pk", flat=True).first()
        if run.baseline_id
        else None
    )
    gate = Gate(
        passed=False,
        reason=UNFINISHED.get(Run.Status(run.status)) or f"The run failed. {run.error}",
        status=run.status,
        url=absolute(run.get_absolute_url()),
        fail_on=fail_on or Severity(run.fail_on),
        baseline=str(baseline) if baseline else None,
    )
    if run.status != Run.Status.DONE:
        return gate
    in_baseline = set(Finding.objects.filter(run=baseline).values_list("fingerprint", flat=True))
    findings = {f.fingerprint: f for f in run.findings.reverse()}
    problems = {p.fingerprint: p for p in run.project.problems.filter(fingerprint__in=findings)}
    for fingerprint, finding in reversed(findings.items()):
        problem = problems[fingerprint]
        listed = GatedProblem(
            id=problem.pk,
            url=absolute(problem.get_absolute_url()),
            fingerprint=fingerprint,
            rule=finding.rule,
            title=finding.title,
            message=finding.message,
            severity=problem.severity,
        )
        _list_for(gate, problem, run.name, fingerprint in in_baseline).append(listed)
    gate.passed, gate.reason = not (gate.new or gate.unknown), _reason(gate)
    return gate


def _list_for(gate: Gate, problem: Problem, model_name: str, is_known: bool) -> list[GatedProblem]:
    if problem.is_accepted_for(model_name):
        return gate.accepted
    if problem.severity is Severity.UNKNOWN:
        return gate.unknown
    if is_known:
        return gate.known
    return gate.new if problem.severity.rank >= gate.fail_on.rank else gate.minor


def _reason(gate: Gate) -> str:
    level = gate.fail_on + " or worse" * (gate.fail_on is not Severity.FATAL)
    alone = "" if gate.baseline else " There is no baseline, so everything is new."
    if gate.new:
        return f"{phrases.count(len(gate.new), 'new problem')} at {level}.{alone}"
    if gate.unknown:
        return f"Not all of it was checked: {phrases.count(len(gate.unknown), 'gap')} to accept or close."
    return f"No new problem at {level}."
