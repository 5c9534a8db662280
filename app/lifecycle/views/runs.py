from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from app.accounts.access import can_write, require_write
from app.lifecycle import deletion, lease, waiting
from app.lifecycle.views import reductions, report_page
from app.runs.models import Run
from app.runs.views.downloads import exported
from app.runs.views.lookup import run_or_404
from app.runs.views.run_page import RunPage
from compiler_core.export import bug_report
from compiler_core.report import STAGE_NAMES


@require_safe
def detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Shows the run's progress until it ends, and then its report or its reduction."""
    run = run_or_404(request, pk)
    if run.status != Run.Status.DONE:
        context = {"run": run, "project": run.project, "can_write": can_write(request, run.project)}
        return render(request, "runs/unfinished.html", {**context, **_progress_context(run)})
    if run.reduction and "report" not in request.GET:
        return reductions.page(request, run)
    if "passes" in request.GET:
        return redirect(reverse("run-passes", args=[pk], query=request.GET))
    return render(request, "runs/report.html", report_page.context(request, run))


@require_safe
def progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Returns the progress fragment that an unfinished run's page polls for."""
    run = run_or_404(request, pk)
    # Reload the page if the run has ended, or has started or stopped waiting for a GPU. The buttons
    # outside this fragment depend on both.
    if not run.is_active or request.GET.get("gpu") == str(not run.waits_for_a_gpu):
        return HttpResponseClientRefresh()
    return render(request, "runs/partials/progress.html", {"run": run, **_progress_context(run)})


@require_safe
def summary(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    page = RunPage.of(request, pk)
    text = bug_report.render(page.whole_report, page.run.chosen_options)
    if "download" in request.GET:
        return exported(text, f"bug-report-{pk}", "markdown")
    return render(request, "runs/summary.html", page.context(markdown=text.strip()))


@require_POST
def cancel(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = run_or_404(request, pk)
    require_write(request, run.project)
    lease.cancel(run)
    return redirect(run)


@require_POST
def send_to_the_cpu(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = run_or_404(request, pk)
    require_write(request, run.project)
    if not lease.send_to_the_cpu(run):
        messages.error(request, "This run is no longer waiting for a GPU.")
    return redirect(run)


@require_http_methods(["GET", "HEAD", "POST"])
def delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = run_or_404(request, pk)
    require_write(request, run.project)
    if request.method != "POST":
        context = {
            "run": run,
            "project": run.project,
            "copies": deletion.copies_of(run).count(),
            "reductions": run.children.filter(kind=Run.Kind.REDUCTION).count(),
        }
        return render(request, "runs/delete.html", context)
    deletion.delete_run(run)
    messages.success(request, f"The run of {run.name} is deleted.")
    return redirect(run.project)


def _progress_context(run: Run) -> dict[str, Any]:
    current = STAGE_NAMES.index(run.stage) if run.stage in STAGE_NAMES else -1
    states = ["done"] * current + ["running"] * (current >= 0) + ["waiting"] * len(STAGE_NAMES)
    waits = waiting.reason(run) if run.status == Run.Status.QUEUED else ""
    is_running, now = run.status == Run.Status.RUNNING, timezone.now()
    since = run.started_at if is_running and run.started_at else run.created_at
    has_stages = run.kind != Run.Kind.REDUCTION and run.queue != Run.Queue.LOGS
    return {
        "stages": list(zip(STAGE_NAMES, states, strict=False)) if has_stages else [],
        "waits": waits,
        "elapsed": round((now - since).total_seconds()),
        "limit": round(run.chosen_options.timeout or settings.LIMITS.seconds),
        "is_abandoned": is_running and run.lease_expires_at and run.lease_expires_at < now,
    }
