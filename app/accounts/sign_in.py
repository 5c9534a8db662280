"""Serves the sign-in page, which rate-limits password guesses."""

import math
import unicodedata
from datetime import timedelta
from typing import Any

from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse

from app.accounts import throttle

WINDOW = timedelta(minutes=15)
# The last two are high, so that a stranger or a colleague at the same address cannot easily lock a
# user out.
TRIES_BY_NAME_AND_ADDRESS, TRIES_BY_ADDRESS, TRIES_BY_NAME = 8, 100, 100


class SignInView(LoginView):
    template_name = "accounts/login.html"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        name = unicodedata.normalize("NFKC", request.POST.get("username", "").strip())
        address = request.META.get("REMOTE_ADDR", "")
        limits = {
            f"sign in from {address} as {name}": TRIES_BY_NAME_AND_ADDRESS,
            f"sign in from {address}": TRIES_BY_ADDRESS,
            f"sign in as {name}": TRIES_BY_NAME,
        }
        # Count before checking the password, so that parallel requests cannot exceed the limit.
        for key, limit in limits.items():
            if seconds := throttle.seconds_to_wait(key, limit, WINDOW):
                context = self.get_context_data(
                    form=self.get_form_class()(request), minutes=math.ceil(seconds / 60)
                )
                return self.render_to_response(
                    context, status=429, headers={"Retry-After": seconds}
                )
        response = super().post(request, *args, **kwargs)
        if response.status_code == 302:
            for key in limits:
                throttle.refund(key)
        return response
