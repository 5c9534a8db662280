"""Changes a project's settings, and deletes a project."""

from django.db import transaction

from app.accounts import audit
from app.accounts.forms import ProjectForm
from app.accounts.models import Project
from app.runs import references, unused_blobs
from app.triage import recording
from compiler_core.options import spell_budgets


@transaction.atomic
def save(form: ProjectForm, actor: object) -> Project:
    """Saves a valid form. The project keeps its former slug as another address."""
    before = recording.lock(form.instance.pk)
    project: Project = form.save()
    if project.slug != before.slug:
        project.former_slugs.filter(slug=project.slug).delete()
        project.former_slugs.create(slug=before.slug)
    for name in form.fields:
        old, new = (_in_words(getattr(each, name)) for each in (before, project))
        if old != new:
            audit.record(
                project, actor, f"changed the {name.replace('_', ' ')} from {old} to {new}"
            )
    return project


@transaction.atomic
def delete(project: Project, actor: object) -> None:
    """Deletes the project with all that is in it. A worker then finds its run gone, and stops."""
    # The runs are locked before the project, in the same order as `lease.finish`.
    list(project.runs.select_for_update().values_list("pk"))
    unused_blobs.mark(references.of(project.runs.all()))
    audit.record(None, actor, f"deleted the project {project.name} ({project.slug})")
    project.delete()


def _in_words(value: str | dict[str, float]) -> str:
    return (", ".join(spell_budgets(value)) or "none") if isinstance(value, dict) else value
