from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from app import paging
from app.accounts.access import can_write, project_or_404, visible_projects
from app.lifecycle.views.uploads import upload_context
from app.runs.filters import RunFilters, suggestions

RUNS_PER_PAGE = 50


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    projects = visible_projects(request)[:2]
    return redirect(projects[0] if len(projects) == 1 else "projects")


@require_safe
def run_list(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_or_404(request, slug)
    filters = RunFilters(request.GET, suggestions(project))
    runs = filters.apply(project.runs.defer("report", "options", "reduction", "log_words"))
    page = paging.page_of(runs, request.GET.get("page"), RUNS_PER_PAGE)
    context = {
        **upload_context(project),
        "page": page,
        "filters": filters,
        "is_new": not page and not filters.has_changed(),
        "any_active": any(run.is_active for run in page),
        "can_write": can_write(request, project),
    }
    return render(request, "runs/run_list.html", context)
