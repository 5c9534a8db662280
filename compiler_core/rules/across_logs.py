"""Judge the logs of one run together: ranks, rotations, or the steps of a CI job."""

from compiler_core.report import FollowOn, Severity
from compiler_core.rules.in_context import MAX_FOLLOW_ONS, Judged
from compiler_core.rules.rule import Rule


def join(logs: list[list[Judged]]) -> list[Judged]:
    """Returns every log's evidence, with the likeliest root cause first.

    A failure that only reports the end of another process hangs under that cause. Any other
    failure stays a finding of its own.
    """
    judged = [pair for log in logs for pair in log]
    failures = [pair for pair in judged if pair[0].severity is Severity.FATAL]
    if len(logs) < 2 or not failures:
        return judged
    cause = min(failures, key=lambda pair: _vagueness(pair[0]))
    joined = [cause]
    for pair in (pair for pair in judged if pair is not cause):
        rule = pair[0]
        if rule.severity is Severity.FATAL and rule.follows_others and rule.id != cause[0].id:
            _hang_under(cause, pair)
        else:
            joined.append(pair)
    return joined


def _vagueness(rule: Rule) -> tuple[bool, bool, bool]:
    return rule.follows_others, rule.is_symptom, rule.is_general


def _hang_under(cause: Judged, consequence: Judged) -> None:
    (rule, evidence), logged = consequence, cause[1].logged
    assert logged
    assert evidence.logged
    said, log = evidence.message.partition("\n")[0][:300], evidence.logged.log
    later = [FollowOn(rule.id, rule.title, said, evidence.lines[0], evidence.count)]
    later += evidence.logged.follow_ons
    for follow_on in later:
        follow_on.log = log
    logged.follow_ons = [*logged.follow_ons, *later][:MAX_FOLLOW_ONS]
    logged.marks += evidence.logged.marks
