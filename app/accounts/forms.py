from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm

from app.accounts.models import FormerSlug, Membership, Project, Token, User
from app.fields import BudgetsField
from compiler_core.options import BUDGETS


class SignUpForm(UserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username"]


class _SlugForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_slug(self) -> str:
        slug = str(self.cleaned_data["slug"] or self.instance.slug)
        if FormerSlug.objects.filter(slug=slug).exclude(project=self.instance.pk).exists():
            raise forms.ValidationError(
                "Another project had this slug, and is still reached by it."
            )
        return slug


class NewProjectForm(_SlugForm):
    class Meta:
        model = Project
        fields = ["name", "slug"]
        help_texts = {"slug": "For addresses and CI, such as vision-team."}


class ProjectForm(_SlugForm):
    slug = forms.SlugField(
        required=False,
        max_length=50,
        help_text="For addresses and for --project in CI. After a change, the old one keeps working.",
    )
    budgets = BudgetsField(
        help_text=f"A run fails the gate if it grows this much over its baseline. Of: {', '.join(BUDGETS)}."
    )

    class Meta:
        model = Project
        fields = ["name", "slug", "default_branch", "budgets"]
        help_texts = {
            "default_branch": "Its runs are the baselines, and say whether a problem is gone."
        }


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Membership.Role.choices, initial=Membership.Role.MEMBER)


class TokenForm(forms.Form):
    name = forms.CharField(label="Token name", max_length=100)
    read_only = forms.BooleanField(required=False)
    administers = forms.ChoiceField(
        required=False,
        choices=[
            (Token.Admin.NONE, "nothing"),
            (Token.Admin.PROJECT, "this project"),
            (Token.Admin.SERVER, "this project and the server's users"),
        ],
    )

    def __init__(self, data: object = None, by_a_superuser: bool = False) -> None:
        super().__init__(data, auto_id="token_%s", label_suffix="")  # type: ignore[arg-type]
        field: Any = self.fields["administers"]
        field.choices = [c for c in field.choices if by_a_superuser or c[0] != Token.Admin.SERVER]


class UsernameForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username"]


class TypeToConfirmForm(forms.Form):
    typed = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, expected: str, data: Any) -> None:
        super().__init__(data, label_suffix="")
        self.expected = expected
        self.fields["typed"].label = f"Type {expected} to confirm"

    def clean_typed(self) -> str:
        if self.cleaned_data["typed"] != self.expected:
            raise forms.ValidationError("That is not the same.")
        return self.expected
