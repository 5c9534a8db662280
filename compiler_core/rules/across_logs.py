"""Judge the logs of one run together: those of several ranks, rotations, or CI steps."""

import re

from compiler_core.report import Severity
from compiler_core.rules.logged.endings import JOB_FAILED
from compiler_core.rules.messages import MAX_FOLLOW_ONS, Judged, as_follow_on
from compiler_core.rules.rule import Rule

_NUMBERING = re.compile(r"[\d._-]+(?:(?:gz|bz2|xz|zst)$)?")


def join(logs: list[list[Judged]]) -> list[Judged]:
    """Returns every log's evidence, with the likeliest root cause first.

    A failure that only reports the end of another process becomes a follow-on of that root cause.
    Any other failure stays a finding of its own.
    """
    judged = [pair for log in logs for pair in log]
    failures = [pair for pair in judged if pair[0].severity is Severity.FATAL]
    if len(logs) < 2 or not failures:
        return judged
    cause = min(failures, key=lambda pair: (pair[1].precedes_the_end, *_vagueness(pair[0])))
    joined = [cause]
    for pair in (pair for pair in judged if pair is not cause):
        if _follows_from(cause, pair):
            _attach_follow_on(cause, pair)
        else:
            joined.append(pair)
    return joined


def _follows_from(cause: Judged, other: Judged) -> bool:
    """True if `other` only reports that the process with the failure `cause` has ended.

    A launcher's failure can follow from any log. A rank's failure can follow only from a log whose
    name differs from its own in nothing but numbers.
    """
    rule = other[0]
    if rule.severity is not Severity.FATAL or not rule.follows_others or rule.id == cause[0].id:
        return False
    logs = (evidence.logged.log for _, evidence in (cause, other) if evidence.logged)
    return rule.id == JOB_FAILED or len({_NUMBERING.sub("", log) for log in logs}) == 1


def _vagueness(rule: Rule) -> tuple[bool, bool, bool]:
    """Returns a sort key that puts the rule that says most about a cause first."""
    return rule.follows_others, rule.is_symptom, rule.is_general


def _attach_follow_on(cause: Judged, consequence: Judged) -> None:
    (rule, evidence), logged = consequence, cause[1].logged
    assert logged
    assert evidence.logged
    added = [as_follow_on(rule, evidence), *evidence.logged.follow_ons]
    for follow_on in added:
        follow_on.log = evidence.logged.log
    logged.follow_ons = [*logged.follow_ons, *added][:MAX_FOLLOW_ONS]
    logged.marks += evidence.logged.marks
