"""Renders the page that asks before an action which is hard to undo."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def ask(
    request: HttpRequest,
    question: str,
    effects: str,
    button: str,
    back: str,
    *,
    project: object = None,
    action: str = "",
    form: forms.BaseForm | None = None,
) -> HttpResponse:
    """Returns a form that posts to the same address. `action` is the name of its button."""
    context = {
        "question": question,
        "effects": effects,
        "button": button,
        "back": back,
        "action": action,
        "project": project,
        "form": form,
    }
    return render(request, "confirm.html", context, status=422 if form and form.errors else 200)
