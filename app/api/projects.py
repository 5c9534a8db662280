"""The endpoints of a project itself. Most need a token that administers it."""

from django.db.models import QuerySet
from django.forms import model_to_dict
from django.http import HttpRequest
from ninja import Router, Status
from ninja.pagination import paginate

from app.accounts.forms import ProjectForm
from app.accounts.models import AuditEntry, Project
from app.api.access import project_of, require_admin
from app.api.errors import ERRORS, invalid, require_valid
from app.api.paging import Paging
from app.api.schemas import AuditEntryOut, ModelRename, ProjectEdit, ProjectOut, Text
from app.projects import changes, model_names
from compiler_core.options import spell_budgets

router = Router(tags=["administration"])


@router.get("/projects/{slug}", response={200: ProjectOut, **ERRORS}, tags=["projects"])
def get_project(request: HttpRequest, slug: str) -> Project:
    return project_of(request)


@router.patch("/projects/{slug}", response={200: ProjectOut, **ERRORS})
def edit_project(request: HttpRequest, slug: str, edit: ProjectEdit) -> Project:
    token, project = require_admin(request), project_of(request)
    current = model_to_dict(project) | {"budgets": spell_budgets(project.budgets)}
    data = current | edit.dict(exclude_none=True)
    require_valid(
        form := ProjectForm(data | {"budgets": ",".join(data["budgets"])}, instance=project)
    )
    return changes.save(form, token)


@router.delete("/projects/{slug}", response={204: None, **ERRORS})
def delete_project(request: HttpRequest, slug: str, confirm: Text) -> Status[None]:
    """Deletes the project with its runs, problems and tokens. `confirm` must be its slug."""
    token, project = require_admin(request), project_of(request)
    if confirm != project.slug:
        raise invalid("confirm", "Give the project's slug, to confirm that all of it is to go.")
    changes.delete(project, token)
    return Status(204, None)


@router.post("/projects/{slug}/rename-model", response={204: None, **ERRORS})
def rename_model(request: HttpRequest, slug: str, body: ModelRename) -> Status[None]:
    """Renames a model, or merges it into another. Uploads under its old name keep reaching it."""
    token, project = require_admin(request), project_of(request)
    if not project.runs.filter(name=body.name).exists():
        raise invalid("name", "No run has this name.", 404)
    require_valid(form := model_names.RenameForm(project, body.name, body.dict()))
    model_names.rename(project, body.name, form.cleaned_data["new_name"], token)
    return Status(204, None)


@router.get("/projects/{slug}/history", response={200: list[AuditEntryOut], **ERRORS})
@paginate(Paging)
def list_project_history(request: HttpRequest, slug: str) -> QuerySet[AuditEntry]:
    """Returns what admins changed, the latest first."""
    return require_admin(request).project.audit_entries.all()
