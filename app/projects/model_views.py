"""Serves the page on which an admin renames a model, or merges it into another."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from app import confirmation
from app.accounts import audit
from app.accounts.access import administered_or_404
from app.projects import model_names
from compiler_core.export.result import printable


@require_http_methods(["GET", "HEAD", "POST"])
def rename(request: HttpRequest, slug: str) -> HttpResponse:
    project, name = administered_or_404(request, slug), printable(request.GET.get("name", ""))
    if not project.runs.filter(name=name).exists():
        raise Http404
    form = model_names.RenameForm(project, name, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        effects = (
            "Its runs and the decisions about it take the new name. Uploads and links that use the old "
            "name keep reaching it."
        )
        back = project.model_url(name)
        return confirmation.ask(
            request, f"Rename {name}?", effects, "Rename", back, project=project, form=form
        )
    model_names.rename(project, name, new := form.cleaned_data["new_name"], request.user)
    messages.success(request, f"{name} is now {'part of ' * form.cleaned_data['merge']}{new}.")
    return redirect(project.model_url(new))


@require_POST
def release_name(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    project = administered_or_404(request, slug)
    former = get_object_or_404(project.former_names, pk=number)
    former.delete()
    audit.record(
        project, request.user, f"released {former.name}, a former name of {former.current}"
    )
    messages.success(request, f"An upload named {former.name} now starts a model of its own.")
    return redirect(project.model_url(former.current))
