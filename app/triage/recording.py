"""Updates a project's problems from a finished run.

This happens in the transaction that ends the run, for one run of a project at a time. It guarantees
that:

- a run affects a problem's presence only for its own model and branch;
- runs count in the order of `Run.ordered_at`, however late they finish or are retried;
- a problem is gone only when a conclusive run, later than the last that had it, made the same check
  and did not find it;
- a run never changes people's decisions, except to reopen a problem that is back or worse.
"""

from collections.abc import Iterable
from functools import cache

from django.db.models import Q, QuerySet

from app.accounts.models import Project
from app.runs import reports
from app.runs.models import Run
from app.triage import history, identities, notifications
from app.triage.models import Presence, Problem
from compiler_core.diff.checks import Side, why_unchecked
from compiler_core.report import Finding, Severity, Verdict

State, Status = Presence.State, Problem.Status


def record(run: Run) -> None:
    """Records the run's findings, and marks the problems that it no longer finds as gone."""
    project, side = lock(run.project_id), reports.side(run, with_passes=False)
    found = _by_problem(project, side.report.findings, run)
    shown = _presences_for(run).exclude(state=State.GONE)
    affected = Q(pk__in=found) | Q(pk__in=shown.values("problem"))
    problems = {p.pk: p for p in project.problems.filter(affected).select_for_update()}
    for pk, finding in found.items():
        _record_finding(problems[pk], finding, run, run.branch == project.default_branch)
    _mark_gone(problems.values(), run, side)
    # If this run finished late, a later one may already show that what it found is gone.
    later = project.runs.filter(name=run.name, branch=run.branch, ordered_at__gt=run.ordered_at)
    checks = later.filter(kind=Run.Kind.CHECK, status=Run.Status.DONE)
    if latest := checks.exclude(verdict=Verdict.INCONCLUSIVE).order_by("ordered_at").last():
        _mark_gone(problems.values(), latest, reports.side(latest, with_passes=False))
    for problem in problems.values():
        problem.is_gone = is_gone(problem, project)
        problem.is_regression &= not problem.is_gone
        problem.save()


def _by_problem(project: Project, findings: list[Finding], run: Run) -> dict[int, Finding]:
    """Maps each problem's id to its worst finding, and creates the problems that are missing."""
    ids = identities.problem_ids(project.pk, map(identities.key, findings))
    for finding in reversed(findings):
        if identities.key(finding) not in ids:
            problem = identities.adopt(project, finding) or project.problems.create(
                fingerprint=finding.fingerprint,
                fingerprint_v2=finding.fingerprint_v2,
                last_seen_at=run.created_at,
                found_severity=Severity.BENIGN,
            )
            ids[identities.key(finding)] = problem.pk
    return {ids[identities.key(finding)]: finding for finding in reversed(findings)}


def lock(project_id: int) -> Project:
    """Locks the project's row until the transaction ends, so that changes to it are made in turn."""
    return Project.objects.select_for_update(no_key=True).get(pk=project_id)


def is_gone(problem: Problem, project: Project) -> bool:
    """True if no model has the problem any longer, on any branch.

    A branch that last had it before the default branch last did is assumed to be merged, and is
    ignored.
    """
    presences = problem.presences.values_list(
        "model_name", "branch", "state", "shown_by__ordered_at"
    )
    on_default = {
        model: at for model, branch, _, at in presences if branch == project.default_branch
    }
    return all(
        state == State.GONE or on_default.get(model, at) > at for model, _, state, at in presences
    )


def _presences_for(run: Run) -> QuerySet[Presence]:
    return Presence.objects.filter(
        problem__project=run.project_id, model_name=run.name, branch=run.branch
    )


def _record_finding(problem: Problem, finding: Finding, run: Run, is_on_default: bool) -> None:
    """Adds a sighting. Reopens the problem or sends a notification if the sighting calls for it."""
    is_new, is_new_model = not problem.version, run.name not in problem.model_names
    was_fatal = problem.severity is Severity.FATAL
    _add_sighting(problem, finding, run)
    came_back = _mark_present(problem, run) and is_on_default
    is_accepted = problem.is_accepted_for(run.name)
    if is_new:
        history.add(problem, "runs", f"showed it first, in {run.name}", run=run)
    if problem.status == Status.FIXED:
        if problem.decided_at is None or run.ordered_at > problem.decided_at:
            _reopen(problem, run, f"showed it in {run.name} after it was fixed, and reopened it")
    elif came_back and not is_accepted and not problem.is_regression:
        _reopen(problem, run, f"brought it back in {run.name}")
    elif not is_accepted:
        needs_review = problem.status == Status.ACCEPTED
        if needs_review:
            problem.status = Status.TO_REVIEW
            what = f"showed it as {problem.severity} in {run.name}, where that is not accepted"
            history.add(problem, "status", what, run=run)
        is_news = not was_fatal or needs_review or (is_new_model and problem.accepted_for)
        if problem.severity is Severity.FATAL and is_news:
            notifications.announce("new-fatal", problem, run)


def _add_sighting(problem: Problem, finding: Finding, run: Run) -> None:
    sighting = problem.sightings.create(
        run=run, at=run.created_at, model_name=run.name, branch=run.branch, commit=run.commit
    )
    problem.count += 1
    problem.model_names = sorted({*problem.model_names, run.name})
    if finding.severity.rank > Severity(problem.found_severity).rank:
        _raise_severity(problem, finding.severity, run)
    problem.rank = problem.severity.rank
    if not problem.first_seen or sighting.at < problem.first_seen.at:
        problem.first_seen = sighting
    if not problem.last_seen or sighting.at >= problem.last_seen_at:
        problem.last_seen, problem.last_seen_at = sighting, sighting.at
        problem.rule, problem.title, problem.message = finding.rule, finding.title, finding.message
        problem.pass_name, problem.scope = finding.pass_name or "", finding.scope


def _raise_severity(problem: Problem, severity: Severity, run: Run) -> None:
    """Raises the problem's severity, and drops an override that is lower.

    One fingerprint can have several severities: a warning in a log is fatal if the program then
    dies of it.
    """
    problem.found_severity = severity
    what = f"showed it as {severity} in {run.name}"
    if problem.severity.rank < severity.rank:
        what += f", which ends its severity of {problem.override}"
        problem.override = problem.override_reason = ""
    if problem.version:
        history.add(problem, "severity", what, run=run)


def _mark_present(problem: Problem, run: Run) -> bool:
    """Updates the problem's presence in the run's model and branch. Returns True if it came back."""
    if run.parent_id and problem.presences.exists():  # A rerun is an experiment, not a build.
        return False
    presence, is_first = problem.presences.get_or_create(
        model_name=run.name, branch=run.branch, defaults={"as_of": run.ordered_at, "shown_by": run}
    )
    if is_first or run.ordered_at < presence.as_of:
        return False
    if presence.state == State.GONE:
        presence.state = State.ONGOING if _never_left(presence, run) else State.BACK
    elif run.ordered_at > presence.as_of:
        presence.state = State.ONGOING
    else:
        return False
    presence.as_of, presence.shown_by = run.ordered_at, run
    presence.save()
    return presence.state == State.BACK


def _never_left(presence: Presence, run: Run) -> bool:
    """True if only another run of this same commit lacked the problem, as a run in another mode may."""
    since = {"ordered_at__gt": presence.shown_by.ordered_at, "ordered_at__lt": run.ordered_at}
    between = run.project.runs.filter(name=run.name, branch=run.branch, **since)
    return presence.as_of == run.ordered_at and not between.filter(status=Run.Status.DONE).exists()


def _reopen(problem: Problem, run: Run, what: str) -> None:
    problem.status, problem.is_regression = Status.TO_REVIEW, True
    history.add(problem, "status", what, run=run)
    if problem.severity is not Severity.BENIGN:
        notifications.announce("regression", problem, run)


def _mark_gone(problems: Iterable[Problem], run: Run, side: Side) -> None:
    """Marks as gone each problem that the run checked for and did not find."""
    if side.report.verdict is Verdict.INCONCLUSIVE:
        return
    keys = (key for finding in side.report.findings for key in identities.all_keys(finding))
    present = set(identities.problem_ids(run.project_id, keys).values())
    absent = {problem.pk: problem for problem in problems if problem.pk not in present}
    earlier = _presences_for(run).filter(as_of__lt=run.ordered_at)
    earlier.filter(state=State.GONE).update(as_of=run.ordered_at)

    may_be_gone = earlier.filter(problem__in=absent, shown_by__toolchain=run.toolchain)
    if not (presences := list(may_be_gone.select_related("shown_by"))):
        return
    # Load the passes only now, since they are thousands of rows and the project is locked.
    side.report.passes = reports.passes_of(run)

    @cache
    def side_of(shown_by: Run) -> tuple[Side, dict[str, int]]:
        """Returns that run's report, and the problem id for each of its findings' keys."""
        earlier_side = reports.side(shown_by, with_passes=False)
        keys = map(identities.key, earlier_side.report.findings)
        return earlier_side, identities.problem_ids(run.project_id, keys)

    for presence in presences:
        problem, (found_in, ids) = absent[presence.problem_id], side_of(presence.shown_by)
        findings = [f for f in found_in.report.findings if ids.get(identities.key(f)) == problem.pk]
        if not any(why_unchecked(finding, found_in, side) for finding in findings):
            presence.state, presence.as_of = State.GONE, run.ordered_at
            presence.save()
            where = f"{run.name} on {run.branch}" if run.branch else run.name
            history.add(problem, "runs", f"no longer showed it in {where}", run=run)
