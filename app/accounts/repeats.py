"""Makes a form take effect once, however often a double click or a reload sends it.

Each rendered form has a random `form_id`. A request with the same id and the same fields as an earlier
one is sent to where that one led. A form that was refused can be sent again, and a script that sends no
id is not affected.
"""

import time
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from app.accounts.hashing import digest
from app.accounts.models import PostedForm

LIFETIME = timedelta(days=1)
WAIT_SECONDS, POLL_SECONDS = 20, 0.1
# A page that shows a secret is the answer to a POST, and names in this header where a repeat goes.
REDIRECT_HEADER = "Content-Location"
NOT_SHOWN_AGAIN = (
    "That was done already. A secret is shown only once, so make another if you lost it."
)


class IgnoreRepeats(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        # Reading the fields reads the whole body, which the API does only after checking its token.
        is_of_a_page = not request.path.startswith("/api/") and request.user.is_authenticated
        if not (is_of_a_page and request.POST.get("form_id")):
            return None
        key, deadline = _key(request), time.monotonic() + WAIT_SECONDS
        PostedForm.objects.filter(expires_at__lt=timezone.now()).delete()
        while time.monotonic() < deadline:
            expiry = {"expires_at": timezone.now() + LIFETIME}
            posted, is_first = PostedForm.objects.get_or_create(key=key, defaults=expiry)
            if is_first:
                request.META["posted_form"] = key
                return None
            if posted.location:
                return _redirect_repeat(request, posted)
            time.sleep(POLL_SECONDS)
        message = "This form was sent already, and is still being handled."
        return HttpResponse(message, "text/plain", status=409)

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        if key := request.META.get("posted_form"):
            posted = PostedForm.objects.filter(key=key)
            if location := response.get("Location") or response.get("HX-Redirect"):
                posted.update(location=location)
            elif REDIRECT_HEADER in response:
                posted.update(location=response[REDIRECT_HEADER], showed_a_secret=True)
            else:
                posted.delete()
        return response


def _key(request: HttpRequest) -> str:
    files = [(name, f.name, f.size) for name, listed in request.FILES.lists() for f in listed]
    return digest(ascii([request.user.pk, request.path, list(request.POST.lists()), files]))


def _redirect_repeat(request: HttpRequest, posted: PostedForm) -> HttpResponse:
    if posted.showed_a_secret:
        messages.info(request, NOT_SHOWN_AGAIN)
    by_htmx = "HX-Request" in request.headers
    return HttpResponseClientRedirect(posted.location) if by_htmx else redirect(posted.location)
