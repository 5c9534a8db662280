"""What a finished run tells the team's problems.

It happens in the transaction that ends the run, one run of a project at a time. It promises that:

- only a run of the default branch changes what the runs show;
- a problem is gone only when a conclusive run, submitted after the last that had it, made its check;
- a run never changes what people decided, except to reopen a problem.
"""

from datetime import datetime
from functools import cache

from django.db.models import Q

from app.accounts.models import Project
from app.runs import reports
from app.runs.models import Run
from app.triage import history
from app.triage.models import Presence, Problem
from app.webhooks import outbox
from compiler_core.diff.checks import Side, why_unchecked
from compiler_core.report import Finding, Severity, Verdict, fingerprints

State, Status = Presence.State, Problem.Status


def record(run: Run) -> None:
    project = lock(run.project_id)
    side = reports.side(run)
    found = {finding.fingerprint: finding for finding in reversed(side.report.findings)}
    is_on_default = run.branch == project.default_branch
    shown = Presence.objects.filter(model_name=run.name).exclude(state=State.GONE)
    concerned = Q(fingerprint__in=found) | Q(
        pk__in=shown.values("problem") if is_on_default else []
    )
    problems = {p.fingerprint: p for p in project.problems.filter(concerned).select_for_update()}
    for fingerprint, finding in found.items():
        if fingerprint not in problems:
            problems[fingerprint] = project.problems.create(
                fingerprint=fingerprint, last_seen_at=run.created_at
            )
        _see(problems[fingerprint], finding, run, is_on_default)
    if is_on_default:
        # If this run finished late, a later one may already show that what it found is gone.
        later = project.runs.filter(name=run.name, branch=run.branch, status=Run.Status.DONE)
        later = later.filter(created_at__gt=run.created_at).exclude(verdict=Verdict.INCONCLUSIVE)
        _clear(list(problems.values()), run, side)
        if latest := later.first():
            _clear(list(problems.values()), latest, reports.side(latest))
    for problem in problems.values():
        problem.is_gone = is_gone(problem)
        problem.save()


def lock(project_id: int) -> Project:
    return Project.objects.select_for_update(no_key=True).get(pk=project_id)


def is_gone(problem: Problem) -> bool:
    """From every model that the default branch had it in, and not seen anywhere since."""
    presences = list(problem.presences.all())
    if any(presence.state != State.GONE for presence in presences):
        return False
    ends = {presence.model_name: presence.as_of for presence in presences}
    return (
        bool(ends)
        and ends.keys() >= set(problem.model_names)
        and max(ends.values()) > problem.last_seen_at
    )


def _see(problem: Problem, finding: Finding, run: Run, is_on_default: bool) -> None:
    is_a_repeat = bool(run.commit) and problem.sightings.filter(commit=run.commit).exists()
    is_new, is_new_model = not problem.events.exists(), run.name not in problem.model_names
    _count(problem, finding, run)
    came_back = is_on_default and _show(problem, run)
    if is_new:
        history.add(problem, "runs", f"showed it first, in {run.name}", run=run)
    if problem.status == Status.FIXED and not is_a_repeat and _is_after(run, problem.decided_at):
        _reopen(problem, run, f"showed it in {run.name} after it was fixed, and reopened it")
    elif came_back and not problem.is_accepted_for(run.name):
        _reopen(problem, run, f"brought it back in {run.name}")
    elif problem.severity is Severity.FATAL and (is_new or not problem.is_accepted_for(run.name)):
        if problem.status == Status.ACCEPTED:
            problem.status = Status.TO_REVIEW
            history.add(
                problem, "status", f"showed it in {run.name}, where it is not accepted", run=run
            )
            outbox.announce("new-fatal", problem, run)
        elif is_new or (is_new_model and problem.accepted_for):
            outbox.announce("new-fatal", problem, run)


def _is_after(run: Run, moment: datetime | None) -> bool:
    return moment is None or run.created_at > moment


def _count(problem: Problem, finding: Finding, run: Run) -> None:
    sighting = problem.sightings.create(
        run=run, at=run.created_at, model_name=run.name, branch=run.branch, commit=run.commit
    )
    problem.count += 1
    problem.model_names = sorted({*problem.model_names, run.name})
    if not problem.first_seen or sighting.at < problem.first_seen.at:
        problem.first_seen = sighting
    if not problem.last_seen or sighting.at >= problem.last_seen_at:
        problem.last_seen, problem.last_seen_at = sighting, sighting.at
        problem.rule, problem.title, problem.message = finding.rule, finding.title, finding.message
        problem.pass_name, problem.scope = finding.pass_name or "", finding.scope
        problem.found_severity = finding.severity
        problem.rank = problem.severity.rank


def _show(problem: Problem, run: Run) -> bool:
    """Whether it came back."""
    presence, is_first = problem.presences.get_or_create(
        model_name=run.name, defaults={"as_of": run.created_at, "shown_by": run}
    )
    if is_first or run.created_at < presence.as_of:
        return False
    presence.state = State.BACK if presence.state == State.GONE else State.ONGOING
    presence.as_of, presence.shown_by = run.created_at, run
    presence.save()
    return presence.state == State.BACK


def _reopen(problem: Problem, run: Run, what: str) -> None:
    problem.status, problem.is_regression = Status.TO_REVIEW, True
    history.add(problem, "status", what, run=run)
    if problem.severity is not Severity.BENIGN:
        outbox.announce("regression", problem, run)


def _clear(problems: list[Problem], run: Run, side: Side) -> None:
    if side.report.verdict is Verdict.INCONCLUSIVE:
        return
    present = {each for finding in side.report.findings for each in fingerprints(finding)}
    absent = {problem.pk: problem for problem in problems if problem.fingerprint not in present}
    earlier = Presence.objects.filter(
        problem__in=absent, model_name=run.name, as_of__lt=run.created_at
    )

    @cache
    def side_of(shown_by: Run) -> Side:
        return reports.side(shown_by, with_passes=False)

    for presence in earlier.exclude(state=State.GONE).select_related("shown_by"):
        problem, found_in = absent[presence.problem_id], side_of(presence.shown_by)
        own = [f for f in found_in.report.findings if f.fingerprint == problem.fingerprint]
        if not any(why_unchecked(finding, found_in, side) for finding in own):
            presence.state, presence.as_of = State.GONE, run.created_at
            presence.save()
            history.add(problem, "runs", f"no longer showed it in {run.name}", run=run)
