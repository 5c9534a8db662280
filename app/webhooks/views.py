"""Serves the page of a project's webhook and its deliveries."""

from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from app import confirmation
from app.accounts import audit, repeats
from app.accounts.access import administered_or_404
from app.accounts.models import Project
from app.webhooks import outbox, sending
from app.webhooks.models import Delivery, Webhook, new_secret

DELIVERIES_SHOWN = 20
# For each action that asks first: the question, what it does, and its button.
QUESTIONS = {
    "remove": (
        "Remove the webhook?",
        "Its secret and its deliveries go too, sent or not.",
        "Remove",
    ),
    "replace_secret": (
        "Replace the webhook's secret?",
        "A receiver that checks signatures refuses the messages until it has the new one.",
        "Replace",
    ),
}


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Address",
        label_suffix="",
        max_length=2000,
        help_text="Such as a Slack incoming webhook.",
    )

    def clean_url(self) -> str:
        if reason := sending.why_forbidden(url := str(self.cleaned_data["url"])):
            raise forms.ValidationError(reason)
        return url


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def webhook(request: HttpRequest, slug: str) -> HttpResponse:
    project = administered_or_404(request, slug)
    current = Webhook.objects.filter(project=project).first()
    if request.method != "POST":
        if current and (action := next(filter(request.GET.__contains__, QUESTIONS), "")):
            return confirmation.ask(
                request, *QUESTIONS[action], request.path, project=project, action=action
            )
        return _page(request, project, WebhookForm(initial={"url": current and current.url}))
    if current and "remove" in request.POST:
        current.delete()
        audit.record(project, request.user, "removed the webhook")
        messages.success(request, "The webhook is removed.")
        return redirect("webhook", slug)
    form = WebhookForm({"url": request.POST.get("url", current.url if current else "")})
    return _save(request, project, form) if form.is_valid() else _page(request, project, form)


def _save(request: HttpRequest, project: Project, form: WebhookForm) -> HttpResponse:
    """Saves the address, so that a test goes to the one just typed. The secret stays unless replaced."""
    url, is_replacing = form.cleaned_data["url"], "replace_secret" in request.POST
    was_elsewhere = not Webhook.objects.filter(project=project, url=url).exists()
    fields = {"url": url} | ({"secret": new_secret()} if is_replacing else {})
    saved, is_new = Webhook.objects.update_or_create(project=project, defaults=fields)
    if was_elsewhere or is_replacing:
        what = "replaced the webhook's secret" if is_replacing else "set the webhook's address"
        audit.record(project, request.user, what)
    if is_testing := "test" in request.POST:
        outbox.add(saved, "test", "A test from Graphtriage.", project=project.slug)
    messages.success(request, "Saved, and a test is on its way." if is_testing else "Saved.")
    if not (is_new or is_replacing):
        return redirect("webhook", project.slug)
    about = "Messages are now signed with this secret."
    response = _page(request, project, form, secret=saved.secret, about_secret=about)
    response[repeats.REDIRECT_HEADER] = request.path
    return response


@require_POST
def resend(request: HttpRequest, slug: str, pk: UUID) -> HttpResponse:
    """Queues a copy, since a receiver may drop a second message with the same delivery id."""
    delivery = get_object_or_404(
        Delivery, pk=pk, webhook__project=administered_or_404(request, slug)
    )
    delivery.webhook.deliveries.create(body=delivery.body, due_at=timezone.now())
    messages.success(request, "It is on its way again.")
    return redirect("webhook", slug)


def _page(request: HttpRequest, project: Project, form: WebhookForm, **more: Any) -> HttpResponse:
    current = Webhook.objects.filter(project=project).first()
    context = {
        "project": project,
        "form": form,
        "hosts": settings.WEBHOOK_HOSTS,
        "webhook": current,
        "deliveries": current.deliveries.all()[:DELIVERIES_SHOWN] if current else [],
        "own_address": request.path,
        **more,
    }
    return render(request, "projects/webhook.html", context, status=422 if form.errors else 200)
