"""Fit a log's findings to the program: its environment, the kind of error, and the user's line.

This changes words only. Rule ids, severities and fingerprints stay as they were judged.
"""

import re
from dataclasses import replace

from compiler_core import phrases
from compiler_core.evidence import Evidence
from compiler_core.report import Severity
from compiler_core.rules import families, remedy, stacks, tips
from compiler_core.rules.environment import Environment, Framework
from compiler_core.rules.messages import Judged
from compiler_core.rules.rule import Rule

MAX_QUOTED = 140  # Of a message, in a headline.
_WRAPPING_CLASS = re.compile(r"^[\w.]*(?:JaxStackTraceBeforeTransformation|UnfilteredStackTrace): ")


def explain(rule: Rule, evidence: Evidence, of_the_log: Environment) -> Judged:
    """Returns the rule as worded for this evidence, and the evidence with its source and headline."""
    environment = of_the_log.refined_by("\n".join([evidence.message, *evidence.frames]))
    own_remedy = ""
    if rule.is_an_error and rule.is_general:
        rule = _as_its_family(rule, evidence, environment)
        own_remedy = remedy.in_message(evidence.message)
    advice = tips.advice_in(environment, rule.advice, rule.tips, evidence.message, evidence.facts)
    if own_remedy:
        advice = f'The message itself says: "{own_remedy}"\n\n{advice}'
    if rule.is_an_error:
        evidence.source = stacks.source(evidence.frames, evidence.message)
    if rule.severity is Severity.FATAL:
        evidence.headline = _headline(rule, evidence)
    rewrites = rule.rewrites if environment.may_have(Framework.TENSORFLOW) else ()
    return replace(rule, advice=advice, tips=(), rewrites=rewrites), evidence


def _as_its_family(rule: Rule, evidence: Evidence, environment: Environment) -> Rule:
    family = families.of(
        rule, evidence.message, stacks.library_frames(evidence.frames), environment
    )
    if not family:
        return rule
    if rule.severity is Severity.FATAL:
        rule = replace(rule, title=family.title, meaning=family.meaning)
    return replace(rule, advice=family.advice, tips=family.tips)


def _headline(rule: Rule, evidence: Evidence) -> str:
    """Returns the title, then where it failed, and only then the start of an unknown message."""
    layer = next(iter(evidence.logged.layers), "") if evidence.logged else ""
    place = phrases.place(evidence.op, _shortened(layer), evidence.source)
    headline = f"{rule.title}, {place}" if place else rule.title
    if not rule.is_general or evidence.gist == rule.id:
        return headline
    # The gist of a message whose first line ends in a colon is its second line, which may be markup.
    quoted = evidence.gist if evidence.gist[-1:] != "`" else evidence.message.partition("\n")[0]
    return f"{headline}: {_shortened(_WRAPPING_CLASS.sub('', quoted))}"


def _shortened(text: str) -> str:
    return text.rstrip(". ") if len(text) <= MAX_QUOTED else f"{text[:MAX_QUOTED]}…"
