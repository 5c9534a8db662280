"""What belongs to no one app."""

import sys

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults
from django.views.decorators.http import require_safe

from app import outages
from app.api import errors
from app.middleware import API
from app.operations import health

RETRY_AFTER_SECONDS = 5


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    """An upload is safe once it is in the database, so the broker is not asked."""
    if health.database():
        return HttpResponse("The database does not answer.\n", "text/plain", status=503)
    return HttpResponse("ok\n", "text/plain")


def server_error(request: HttpRequest) -> HttpResponse:
    """An outage is a 503, which tells a client to send the same again."""
    if not (outage := outages.describe(sys.exception())):
        return defaults.server_error(request)
    said = f"{outage} Try again in a moment."
    response: HttpResponse
    if request.path.startswith(API):
        response = errors.response(503, said)
    elif "HX-Request" in request.headers:
        response = HttpResponse(said, "text/plain", status=503)
    else:
        response = HttpResponse(render_to_string("503.html", {"said": said}), status=503)
    response["Retry-After"] = RETRY_AFTER_SECONDS
    return response


def page_context(request: HttpRequest) -> dict[str, object]:
    return {"sandbox_problem": settings.SANDBOX_PROBLEM, "oidc_name": settings.OIDC_NAME}
