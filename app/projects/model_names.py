"""Renames a model, or merges it into another, in its runs and in its problems."""

from django import forms
from django.db import transaction
from django.db.models import Q

from app.accounts import audit
from app.accounts.models import Project
from app.triage import history, recording
from app.triage.models import Presence, Problem, Sighting
from compiler_core.export.result import printable


class RenameForm(forms.Form):
    new_name = forms.CharField(max_length=200)
    merge = forms.BooleanField(
        label="Merge it, if a model has this name",
        required=False,
        help_text="Their runs become one history. A merge cannot be undone.",
    )

    def __init__(self, project: Project, name: str, data: object) -> None:
        super().__init__(data, initial={"new_name": name}, label_suffix="")  # type: ignore[arg-type]
        self.project, self.name = project, name

    def clean_new_name(self) -> str:
        if (name := printable(self.cleaned_data["new_name"])[:200]) == self.name:
            raise forms.ValidationError("That is its name already.")
        return name

    def clean_merge(self) -> bool:
        is_taken = self.project.runs.filter(name=self.cleaned_data.get("new_name", "")).exists()
        if is_taken and not self.cleaned_data["merge"]:
            raise forms.ValidationError(
                "A model has this name. Choose another, or confirm the merge."
            )
        return is_taken


@transaction.atomic
def rename(project: Project, old: str, new: str, actor: object) -> None:
    """Gives the model's runs the new name. If a model has that name, the two become one."""
    is_a_merge = project.runs.filter(name=new).exists()
    # The runs are locked before the project, in the same order as `lease.finish`.
    project.runs.filter(name=old).update(name=new)
    project = recording.lock(project.pk)
    sightings = Sighting.objects.filter(problem__project=project, model_name=old)
    what = (
        f"merged the model {old} into {new}" if is_a_merge else f"renamed the model {old} to {new}"
    )
    # An acceptance outlives the runs that had the problem.
    decided = project.problems.exclude(accepted_for=[]).values_list("pk", "accepted_for")
    affected = Q(pk__in=sightings.values("problem")) | Q(
        pk__in=[pk for pk, names in decided if old in names]
    )
    for problem in project.problems.filter(affected).select_for_update():
        _move_presences(problem, old, new)
        _move_acceptance(problem, old, new)
        problem.model_names = sorted({new if name == old else name for name in problem.model_names})
        problem.is_gone = recording.is_gone(problem, project)
        history.add(problem, "runs", what, str(actor))
        problem.save()
    sightings.update(model_name=new)
    project.former_names.filter(name=new).delete()
    project.former_names.filter(current=old).update(current=new)
    project.former_names.update_or_create(name=old, defaults={"current": new})
    audit.record(project, actor, what)


def _move_presences(problem: Problem, old: str, new: str) -> None:
    """Where both models have a state on one branch, the later one holds."""
    latest: dict[str, Presence] = {}
    both = problem.presences.filter(model_name__in=(old, new))
    for presence in both.order_by("as_of"):
        latest[presence.branch] = presence
    both.exclude(pk__in=[presence.pk for presence in latest.values()]).delete()
    both.update(model_name=new)


def _move_acceptance(problem: Problem, old: str, new: str) -> None:
    """A merged model has the problem accepted only if each part that had the problem did."""
    accepted = set(problem.accepted_for)
    merged = {old, new} & {*problem.model_names, *accepted}
    problem.accepted_for = sorted(accepted - {old, new} | ({new} if merged <= accepted else set()))
    if accepted & merged and not merged <= accepted and problem.status == Problem.Status.ACCEPTED:
        problem.status = Problem.Status.TO_REVIEW
