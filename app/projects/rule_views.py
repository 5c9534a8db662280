"""Serves a project's team rules. Its members read and export them, and its admins change them."""

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from app import confirmation
from app.accounts import audit
from app.accounts.access import administered_or_404, project_or_404, user_of
from app.accounts.models import Project
from app.projects import rule_preview
from app.projects.rule_forms import LineForm, RuleForm, free_slug
from app.runs.models import Run
from app.triage import recording
from app.triage.models import ProjectRule
from compiler_core.report import Severity
from compiler_core.rules import team


@require_safe
def index(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_or_404(request, slug)
    return render(
        request, "projects/rules.html", {"project": project, "rules": project.rules.all()}
    )


@require_safe
def export(request: HttpRequest, slug: str) -> HttpResponse:
    rules = project_or_404(request, slug).rules.all()
    return HttpResponse(
        team.to_json(rule.as_team_rule() for rule in rules),
        content_type="application/json",
        headers={"Content-Disposition": f'attachment; filename="{slug}-rules.json"'},
    )


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, slug: str, number: int | None = None) -> HttpResponse:
    """Makes or changes a rule. Every answer but a successful save shows the preview."""
    project, quoted = administered_or_404(request, slug), ""
    if number is None:
        quoted = _quoted_line(request, project)
        pattern = team.suggested_pattern(quoted)
        rule = ProjectRule(project=project, pattern=pattern, severity=Severity.BENIGN)
    else:
        rule = get_object_or_404(project.rules, pk=number)
    is_saving = "save" in request.POST
    form = RuleForm(rule, request.POST or None, is_a_preview=not is_saving)
    if form.is_valid() and is_saving and _save(form, user_of(request).username):
        messages.success(request, "Saved. It applies to runs from now on.")
        return redirect("project-rules", slug)
    context = {"project": project, "form": form, "rule": rule, "quoted": quoted}
    if rule.pattern and not form.errors:
        earlier = project.rules.filter(pk__lt=rule.pk) if rule.pk else project.rules.all()
        tried_first = [each.as_team_rule() for each in earlier]
        context["preview"] = rule_preview.of(rule.as_team_rule(), tried_first, project)
    return render(request, "projects/rule.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
def delete(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    project = administered_or_404(request, slug)
    rule, back = get_object_or_404(project.rules, pk=number), reverse("project-rules", args=[slug])
    if request.method != "POST":
        effects = f"Later runs no longer apply it. Its pattern is: {rule.pattern}"
        question = f"Delete the rule '{rule.title}'?"
        return confirmation.ask(request, question, effects, "Delete", back, project=project)
    audit.record(project, request.user, f"deleted the rule '{rule.title}', for: {rule.pattern}")
    rule.delete()
    messages.success(request, "Deleted. Reports that used it stay as they are.")
    return redirect("project-rules", slug)


def _quoted_line(request: HttpRequest, project: Project) -> str:
    if "line" not in request.GET:
        return ""
    if not (form := LineForm(request.GET)).is_valid():
        raise Http404
    run = get_object_or_404(project.runs, pk=form.cleaned_data["run"], status=Run.Status.DONE)
    return rule_preview.message_at(run, form.cleaned_data["log"], form.cleaned_data["line"])


@transaction.atomic
def _save(form: RuleForm, username: str) -> bool:
    """Saves the rule and returns True, unless the project has as many as it may."""
    rule = form.instance
    if not rule.pk:
        # The lock keeps two admins from taking the same id, or the last place.
        taken = set(recording.lock(rule.project_id).rules.values_list("slug", flat=True))
        if len(taken) >= team.MAX_RULES:
            form.add_error(None, f"A project can have {team.MAX_RULES} rules. Delete one first.")
            return False
        rule.slug = free_slug(rule.title, taken)
    rule.changed_by = username
    rule.save()
    audit.record(rule.project, username, f"saved the rule '{rule.title}'")
    return True
