from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from app import confirmation
from app.accounts.access import (
    can_write,
    is_admin,
    project_or_404,
    require_write,
    user_of,
    visible_projects,
    writers,
)
from app.runs.filters import suggestions
from app.runs.models import Finding, Run
from app.triage import comments, decisions, identities, queue
from app.triage.decisions import Edit
from app.triage.forms import CommentForm, DecisionForm
from app.triage.models import Problem
from compiler_core import phrases

PROBLEMS_PER_PAGE, SIGHTINGS_SHOWN, EVENTS_SHOWN = 50, 10, 200
REFUSALS_SHOWN = 5
UNDO_ACCEPTING = " To undo that, choose Review again in the Accepted tab."


@require_safe
def problem_list(request: HttpRequest, slug: str) -> HttpResponse:
    project, views = project_or_404(request, slug), queue.views_for(user_of(request))
    people, of_runs = list(writers(project).order_by("username")), suggestions(project)
    suggested = {"model": of_runs["name"], "branch": of_runs["branch"]}
    suggested["assignee"] = [queue.UNASSIGNED, *(person.username for person in people)]
    filters, view = queue.ProblemFilters(request.GET, suggested), request.GET.get("view", "")
    view = view if view in views else "open"
    listed = filters.apply(queue.ordered(project)).filter(views[view])
    page = Paginator(listed, PROBLEMS_PER_PAGE).get_page(request.GET.get("page"))
    trends = queue.trends(page)
    counts = {f"{name}_count": Count("pk", filter=condition) for name, condition in views.items()}
    counted = filters.apply(project.problems.all()).aggregate(**counts)
    context = {
        "project": project,
        "filters": filters,
        "view": view,
        "views": [(name, counted[f"{name}_count"]) for name in views],
        "page": page,
        "rows": [(problem, trends[problem.pk]) for problem in page],
        "can_write": can_write(request, project),
        "people": people,
    }
    return render(request, "triage/queue.html", context)


@require_POST
def bulk(request: HttpRequest, slug: str) -> HttpResponse:
    """Applies one action to the ticked problems.

    Each arrives with the version that the list showed, as in '12:3'.
    """
    project, user = project_or_404(request, slug), user_of(request)
    require_write(request, project)
    selected = (value.partition(":") for value in request.POST.getlist("problem"))
    versions = {int(pk): int(v) for pk, _, v in selected if _is_number(pk) and _is_number(v)}
    edit, done, refusals = _bulk_edit(request), 0, []
    for problem in project.problems.filter(pk__in=versions) if edit else ():
        try:
            after = decisions.apply(problem.pk, edit, user.username, versions[problem.pk])
            done += after.version != problem.version
        except (decisions.Conflict, decisions.Invalid) as refusal:
            refusals.append(f"Not changed: {problem.title}. {refusal}")
    for text in refusals[:REFUSALS_SHOWN]:
        messages.error(request, text)
    if edit and versions:
        left = f"; {len(refusals)} not" if refusals else ""
        undo = UNDO_ACCEPTING if done and edit.get("status") == Problem.Status.ACCEPTED else ""
        messages.success(request, f"{phrases.count(done, 'problem')} changed{left}.{undo}")
    else:
        messages.error(request, "Tick some problems, then choose what to do with them.")
    return redirect(reverse("problems", args=[slug], query=request.GET))


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


def _bulk_edit(request: HttpRequest) -> Edit:
    action = request.POST.get("action", "")
    if action in Problem.Status.values:
        return Edit(status=action, for_all_models=True)
    names = {"take": user_of(request).username, "assign": request.POST.get("assignee", "")}
    return Edit(assignee=names[action].replace("\0", "")) if action in names else Edit()


@require_http_methods(["GET", "HEAD", "POST"])
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    problem = _problem_or_404(request, pk)
    if request.method != "POST":
        return _page(request, problem, DecisionForm(problem))
    require_write(request, problem.project)
    form, status = DecisionForm(problem, request.POST), 422
    try:
        if form.is_valid():
            decisions.apply(
                pk, form.edit(), user_of(request).username, form.cleaned_data["version"]
            )
            return redirect(problem)
    except decisions.Invalid as error:
        form.add_error(error.field if error.field in form.fields else None, str(error))
    except decisions.Conflict as conflict:
        problem.refresh_from_db()
        form, status = _carried_over(problem, form.edit()), 409
        return _page(request, problem, form, status, conflict=str(conflict))
    return _page(request, problem, form, status)


@require_http_methods(["GET", "HEAD", "POST"])
def comment(request: HttpRequest, pk: int, version: int) -> HttpResponse:
    """Edits a comment, or with `delete` in the query deletes it. That is for its author and for admins."""
    problem, actor = _problem_or_404(request, pk), user_of(request).username
    require_write(request, problem.project)
    event = get_object_or_404(problem.events.exclude(note=""), version=version)
    if event.actor != actor and not is_admin(request, problem.project):
        raise PermissionDenied("Only its author or an admin can change a comment.")
    data, is_deleting = request.POST if request.method == "POST" else None, "delete" in request.GET
    form = None if is_deleting else CommentForm(data, initial={"note": event.note})
    if data is not None and (not form or form.is_valid()):
        comments.replace(event, form.cleaned_data["note"] if form else "", actor)
        messages.success(request, f"The comment is {'edited' if form else 'deleted'}.")
        return redirect(problem)
    return confirmation.ask(
        request,
        f"{'Edit' if form else 'Delete'} this comment?",
        "Its present text is not kept, except in backups that were made before.",
        "Save" if form else "Delete",
        problem.get_absolute_url(),
        project=problem.project,
        form=form,
    )


def _problem_or_404(request: HttpRequest, pk: int) -> Problem:
    problems = Problem.objects.filter(project__in=visible_projects(request))
    return get_object_or_404(problems.select_related("project", "assignee"), pk=pk)


def _carried_over(problem: Problem, edit: Edit) -> DecisionForm:
    """Returns a form for the problem's current state, with the user's changes filled in again."""
    shown = DecisionForm(problem).initial
    return DecisionForm(problem, {**shown, **{f"initial-{k}": v for k, v in shown.items()}, **edit})


def _page(
    request: HttpRequest, problem: Problem, form: DecisionForm, status: int = 200, **more: Any
) -> HttpResponse:
    on_default = problem.presences.filter(branch=problem.project.default_branch)
    states = {presence.model_name: presence.state for presence in on_default}
    by_model = problem.sightings.values("model_name").annotate(runs=Count("pk"), last=Max("at"))
    latest = problem.last_seen
    context = {
        "project": problem.project,
        "problem": problem,
        "form": form,
        "can_write": can_write(request, problem.project),
        "is_admin": is_admin(request, problem.project),
        "finding": latest and _finding_of(problem, latest.run),
        "models": [
            row | {"state": states.get(row["model_name"])}
            for row in by_model.order_by("model_name")
        ],
        "sightings": problem.sightings.all()[:SIGHTINGS_SHOWN],
        "trend": queue.trends([problem])[problem.pk],
        "events": list(problem.events.reverse()[:EVENTS_SHOWN])[::-1],
        **more,
    }
    return render(request, "triage/problem.html", context, status=status)


def _finding_of(problem: Problem, run: Run) -> Finding | None:
    findings = list(run.findings.all())
    ids = identities.problem_ids(problem.project_id, map(identities.key, findings))
    return next((each for each in findings if ids.get(identities.key(each)) == problem.pk), None)
