"""Send what is due: at least once, signed, and only to a host that the operator allows."""

import hashlib
import hmac
import json
import time
from datetime import timedelta

import httpx
from django.conf import settings
from django.utils import timezone

from app.webhooks.models import Delivery

RETRY_SECONDS = (5, 60, 600, 3600, 6 * 3600)
TIMEOUT_SECONDS = 10
CLAIM = timedelta(minutes=2)
BATCH = 20
_DEFAULT_PORTS = {"http": 80, "https": 443}


def why_forbidden(url: str) -> str:
    """Read by the parser that will send it. A bare host allows only HTTPS on its usual port."""
    try:
        parsed = httpx.URL(url)
        has_host = bool(parsed.host)  # Decoding it can fail too.
    except (httpx.InvalidURL, UnicodeError):
        return "This is not an address."
    if parsed.scheme not in _DEFAULT_PORTS or not has_host or parsed.userinfo:
        return "Give an http or https address with no user name in it."
    host = parsed.raw_host.decode()
    names = {f"{host}:{parsed.port or _DEFAULT_PORTS[parsed.scheme]}"}
    names |= {host} if parsed.scheme == "https" and not parsed.port else set()
    if names.isdisjoint(allowed.strip().lower() for allowed in settings.WEBHOOK_HOSTS):
        return f"The server's operator has not allowed {min(names)} in GRAPHTRIAGE_WEBHOOK_HOSTS."
    return ""


def signature(secret: str, timestamp: str, body: bytes) -> str:
    return (
        "v1="
        + hmac.new(secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256).hexdigest()
    )


def send_due() -> None:
    due = Delivery.objects.filter(due_at__lte=timezone.now())
    for delivery in due.select_related("webhook").order_by("due_at")[:BATCH]:
        own, attempts = Delivery.objects.filter(pk=delivery.pk), delivery.attempts + 1
        # Of several sweepers one wins. If it dies, the message is due again when the claim ends.
        if own.filter(attempts=delivery.attempts).update(
            attempts=attempts, due_at=timezone.now() + CLAIM
        ):
            is_sent, may_retry, outcome = _send(delivery)
            waits = RETRY_SECONDS[attempts - 1 : attempts] if may_retry else ()
            due_at = timezone.now() + timedelta(seconds=waits[0]) if waits else None
            own.update(is_sent=is_sent, outcome=outcome[:200], due_at=due_at)


def _send(delivery: Delivery) -> tuple[bool, bool, str]:
    """Whether it arrived, whether another try may help, and what to show the admin."""
    webhook = delivery.webhook
    if reason := why_forbidden(webhook.url):
        return False, False, reason
    body, timestamp = json.dumps(delivery.body).encode(), str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "X-Graphtriage-Delivery": str(delivery.pk),
        "X-Graphtriage-Timestamp": timestamp,
        "X-Graphtriage-Signature": signature(webhook.secret, timestamp, body),
    }
    try:
        # Streamed, so that the answer's body is never read.
        with httpx.stream(
            "POST",
            webhook.url,
            content=body,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,
        ) as response:
            status = response.status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return False, True, f"No answer ({type(error).__name__})."
    redirected = " Redirects are not followed." * (300 <= status < 400)
    return 200 <= status < 300, status >= 500 or status in (408, 429), f"HTTP {status}.{redirected}"
