from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from app.accounts.access import administered_or_404
from app.webhooks import outbox, sending
from app.webhooks.models import Webhook, new_secret

DELIVERIES_SHOWN = 20


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Address", max_length=2000, help_text="Such as a Slack incoming webhook."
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
    if current and ("remove" in request.POST or "test" in request.POST):
        if "remove" in request.POST:
            current.delete()
        else:
            outbox.add(current, "test", "A test from Graphtriage.", project=slug)
        return redirect("webhook", slug)
    data = request.POST if request.method == "POST" else None
    form = WebhookForm(data, initial={"url": current.url if current else ""}, label_suffix="")
    context: dict[str, Any] = {"project": project, "form": form, "hosts": settings.WEBHOOK_HOSTS}
    if form.is_valid():
        fields = {"url": form.cleaned_data["url"], "secret": new_secret()}
        current, _ = Webhook.objects.update_or_create(project=project, defaults=fields)
        context |= {
            "secret": current.secret,
            "about_secret": "Messages are now signed with this secret.",
        }
    context |= {
        "webhook": current,
        "deliveries": current.deliveries.all()[:DELIVERIES_SHOWN] if current else [],
    }
    return render(request, "projects/webhook.html", context, status=422 if form.errors else 200)
