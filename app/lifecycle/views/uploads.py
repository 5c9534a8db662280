import tempfile
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.core.files import File
from django.forms import BaseForm
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from app.accounts.access import project_or_404, require_write, user_of
from app.accounts.models import Project
from app.lifecycle import submit
from app.lifecycle.forms import RerunForm, UploadForm
from app.runs import blobs
from app.runs.examples import EXAMPLES
from app.runs.models import Run
from app.runs.snippets import SNIPPETS
from app.runs.views.lookup import run_or_404
from compiler_core.options import Options


def upload_context(project: Project, form: UploadForm | None = None) -> dict[str, Any]:
    return {
        "project": project,
        "form": form or UploadForm(),
        "examples": EXAMPLES,
        "snippets": SNIPPETS,
        "max_bytes": settings.LIMITS.upload_bytes,
        "max_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES - 1,
    }


def upload(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_or_404(request, slug)
    require_write(request, project)
    if request.method != "POST":
        return render(request, "runs/upload.html", upload_context(project))
    form = UploadForm(request.POST, request.FILES)
    by_htmx = "HX-Request" in request.headers
    if form.is_valid() and _has_queue_capacity(project, form):
        run = submit.from_form(project, user_of(request), form)
        return HttpResponseClientRedirect(run.get_absolute_url()) if by_htmx else redirect(run)
    # Only the errors are swapped in, so the chosen files and options stay.
    template = "form_errors.html" if by_htmx else "runs/upload.html"
    return render(request, template, upload_context(project, form), status=422)


@require_POST
def example(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    project = project_or_404(request, slug)
    require_write(request, project)
    if key not in EXAMPLES:
        raise Http404
    chosen = EXAMPLES[key]
    try:
        submit.require_queue_capacity(project)
    except submit.QueueFull as error:
        messages.error(request, str(error))
        return redirect(project)
    with chosen.path.open("rb") as file:
        return redirect(
            submit.submit(
                project, user_of(request), file, chosen.file_name, Options(mode=chosen.mode)
            )
        )


def rerun(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = _run_to_repeat(request, pk)
    if request.method != "POST":
        return _rerun(request, run, RerunForm(run))
    return _rerun(request, run, RerunForm(run, request.POST, request.FILES))


@require_POST
def rerun_with(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Runs the upload again with the options that are posted, and the earlier run's for the rest."""
    run = _run_to_repeat(request, pk)
    return _rerun(
        request,
        run,
        RerunForm(run, {**RerunForm(run).initial, **request.POST.dict()}, request.FILES),
    )


@require_POST
def attach_model(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Checks the posted model together with the log that this run read."""
    run = _run_to_repeat(request, pk)
    form = UploadForm({}, request.FILES)
    if not (form.is_valid() and _has_queue_capacity(run.project, form)):
        messages.error(request, " ".join(str(e) for errors in form.errors.values() for e in errors))
        return redirect(run)
    with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as log:
        log.writelines(blobs.chunks(run.upload_blob))
        form.cleaned_data["log"] = [File(log, run.file_name)]
        log.seek(0)
        return redirect(submit.from_form(run.project, user_of(request), form))


def _run_to_repeat(request: HttpRequest, pk: UUID) -> Run:
    run = run_or_404(request, pk)
    require_write(request, run.project)
    if not run.upload_blob:
        raise Http404
    return run


def _rerun(request: HttpRequest, run: Run, form: RerunForm) -> HttpResponse:
    if form.is_valid() and _has_queue_capacity(run.project, form):
        inputs, keep = form.cleaned_data["inputs"], form.cleaned_data.get("keep_inputs", False)
        with submit.as_one_log(form.cleaned_data["log"]) as log:
            return redirect(submit.rerun(run, user_of(request), form.options(), inputs, keep, log))
    context = {"run": run, "project": run.project, "form": form}
    return render(request, "runs/rerun.html", context, status=422 if form.errors else 200)


def _has_queue_capacity(project: Project, form: BaseForm) -> bool:
    """True if the project can queue another run. Otherwise adds the error to the form."""
    try:
        submit.require_queue_capacity(project)
    except submit.QueueFull as error:
        form.add_error(None, str(error))
    return not form.errors
