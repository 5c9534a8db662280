"""Builds the webhook messages about new fatal problems and regressions."""

from django.conf import settings

from app.runs.models import Run
from app.triage.models import Problem
from app.webhooks import outbox
from app.webhooks.models import Webhook

HEADLINES = {"new-fatal": "New fatal problem", "regression": "Regression"}


def announce(event: str, problem: Problem, run: Run) -> None:
    """Queues a message for the project's webhook, if it has one.

    It carries the rule's title but not the finding's message, which can quote the model.
    """
    if not (webhook := Webhook.objects.filter(project=problem.project_id).first()):
        return
    problem_url, run_url = (
        settings.PUBLIC_URL + each.get_absolute_url() for each in (problem, run)
    )
    where = " ".join(filter(None, (run.branch and f"on {run.branch}", run.commit[:10])))
    text = f"{HEADLINES[event]} in <{run_url}|{_escape(run.name)}> {_escape(where)}".strip()
    details = {
        "project": webhook.project.slug,
        "problem": {
            "id": problem.pk,
            "url": problem_url,
            "severity": problem.severity,
            "title": problem.title,
            "rule": problem.rule,
            "fingerprint": problem.fingerprint,
            "fingerprint_v2": problem.fingerprint_v2,
        },
        "run": {
            "id": str(run.pk),
            "url": run_url,
            "name": run.name,
            "branch": run.branch,
            "commit": run.commit,
        },
    }
    outbox.add(webhook, event, f"{text}: <{problem_url}|{_escape(problem.title)}>", **details)


def _escape(text: str) -> str:
    """Escapes text for Slack, so that a name cannot become a link or a mention.

    A word joiner keeps '@channel' inert.
    """
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return " ".join(escaped.replace("@", "@\u2060").split())
