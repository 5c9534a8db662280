"""The forms with which an admin makes a team rule."""

from itertools import count
from typing import Any

from django import forms
from django.utils.text import slugify

from app.fields import checked
from app.triage.models import ProjectRule
from compiler_core.rules import team


class LineForm(forms.Form):
    """Names the line of a run's log that a new rule starts from."""

    run = forms.UUIDField()
    log = forms.CharField(required=False, strip=False)
    line = forms.IntegerField(min_value=1)


class RuleForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = ProjectRule
        fields = ["pattern", "title", "severity", "advice"]
        widgets = {"advice": forms.Textarea({"rows": 4})}
        help_texts = {
            "pattern": "Text that the message contains, after its time and level. A * stands for "
            "any text, and digits are ignored.",
            "title": "What the message means, in one line.",
            "severity": "It holds however the run goes on. The gate follows it.",
            "advice": "Optional. Indent a paragraph by four spaces to show it as code.",
        }

    def __init__(self, rule: ProjectRule, data: Any, is_a_preview: bool) -> None:
        super().__init__(data, instance=rule, label_suffix="", use_required_attribute=False)
        self.fields["title"].required = not is_a_preview

    def clean_pattern(self) -> str:
        pattern = str(self.cleaned_data["pattern"])
        checked(team.validate_pattern, pattern)
        return pattern

    def clean_advice(self) -> str:
        return str(self.cleaned_data["advice"]).replace("\r\n", "\n")


def free_slug(title: str, taken: set[str]) -> str:
    """Returns an id made from the title, with a number if a rule has it already."""
    stem = slugify(title)[: team.MAX_ID - 4].strip("-") or "rule"
    candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(slug for slug in candidates if slug not in taken)
