"""Sends the outbox's messages: at least once, signed, and only to hosts that the operator allows."""

import hmac
import json
import re
import time
from datetime import timedelta
from typing import NamedTuple

import httpx
from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.http import parse_http_date_safe

from app.webhooks.models import Delivery, Webhook

RETRY_SECONDS = (5, 60, 600, 3600, 6 * 3600)
TIMEOUT_SECONDS = 10
CLAIM = timedelta(minutes=2)
SPACING = timedelta(seconds=1)
BATCH = 20
_DEFAULT_PORTS = {"http": 80, "https": 443}


class SendResult(NamedTuple):
    is_sent: bool
    may_retry: bool
    outcome: str  # Shown to the admin.
    pause: timedelta = timedelta()  # From the receiver's Retry-After header.


def why_forbidden(url: str) -> str:
    """Returns why the URL may not be used, or an empty string if it may.

    It is parsed by httpx, which also sends to it. An allowed host with no port permits only HTTPS
    on the default port.
    """
    try:
        parsed = httpx.URL(url)
        has_host = bool(parsed.host)  # Decoding the host can fail too.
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
    signed = f"{timestamp}.".encode() + body
    return "v1=" + hmac.digest(secret.encode(), signed, "sha256").hex()


def send_due() -> None:
    """Sends up to a batch of messages. Each webhook gets one a second, which is Slack's limit."""
    for _ in range(BATCH):
        now = timezone.now()
        due = Delivery.objects.filter(due_at__lte=now).select_related("webhook")
        soon = due.exclude(webhook__next_send_at__gt=now + SPACING)
        ready_first = F("webhook__next_send_at").asc(nulls_first=True)
        if not (delivery := soon.order_by(ready_first, "due_at").first()):
            return
        time.sleep(max(0, ((delivery.webhook.next_send_at or now) - now).total_seconds()))
        _attempt(delivery)


def _attempt(delivery: Delivery) -> None:
    webhook = Webhook.objects.filter(pk=delivery.webhook_id)
    row, attempts = Delivery.objects.filter(pk=delivery.pk), delivery.attempts + 1
    # Only one sweeper wins the claim. If it dies, the message is due again when the claim expires.
    with transaction.atomic():
        until = timezone.now() + CLAIM
        if not webhook.filter(next_send_at=delivery.webhook.next_send_at).update(
            next_send_at=until
        ):
            return
        row.update(attempts=attempts, due_at=until)
    result = _send(delivery)
    now, due_at = timezone.now(), None
    if result.may_retry and attempts <= len(RETRY_SECONDS):
        due_at = now + max(timedelta(seconds=RETRY_SECONDS[attempts - 1]), result.pause)
    with transaction.atomic():
        webhook.update(next_send_at=now + max(SPACING, result.pause))
        row.update(is_sent=result.is_sent, outcome=result.outcome[:200], due_at=due_at)


def _requested_pause(retry_after: str) -> timedelta:
    """Parses a Retry-After header, in seconds or as a date, and caps it at the longest retry delay."""
    if re.fullmatch(r"[0-9]{1,12}", retry_after.strip()):
        seconds = float(retry_after)
    else:
        seconds = (parse_http_date_safe(retry_after) or 0) - time.time()
    return timedelta(seconds=min(max(seconds, 0), RETRY_SECONDS[-1]))


def _send(delivery: Delivery) -> SendResult:
    webhook = delivery.webhook
    if reason := why_forbidden(webhook.url):
        return SendResult(is_sent=False, may_retry=False, outcome=reason)
    body, timestamp = json.dumps(delivery.body).encode(), str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "X-Graphtriage-Delivery": str(delivery.pk),
        "X-Graphtriage-Timestamp": timestamp,
        "X-Graphtriage-Signature": signature(webhook.secret, timestamp, body),
    }
    try:
        # Stream, so that the response's body is never read.
        with httpx.stream(
            "POST",
            webhook.url,
            content=body,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,
        ) as response:
            status, retry_after = response.status_code, response.headers.get("Retry-After", "")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return SendResult(
            is_sent=False, may_retry=True, outcome=f"No answer ({type(error).__name__})."
        )
    redirected = " Redirects are not followed." * (300 <= status < 400)
    may_retry = status >= 500 or status in (408, 429)
    pause = _requested_pause(retry_after) if may_retry else timedelta()
    return SendResult(200 <= status < 300, may_retry, f"HTTP {status}.{redirected}", pause)
