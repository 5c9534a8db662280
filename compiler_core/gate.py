"""Whether a run lets a build pass. Its JSON form is a contract: add fields, never change them."""

from dataclasses import dataclass, field

from compiler_core.report import Severity


@dataclass(kw_only=True)
class GatedProblem:
    id: int
    url: str
    fingerprint: str
    rule: str
    title: str
    message: str
    severity: Severity  # The team's, if they overrode the rule's.
    fingerprint_v2: str = ""


@dataclass(kw_only=True)
class Gate:
    passed: bool
    reason: str
    status: str
    url: str
    fail_on: Severity
    baseline: str | None
    new: list[GatedProblem] = field(default_factory=list)  # These fail it.
    unknown: list[GatedProblem] = field(default_factory=list)  # These keep it from passing.
    minor: list[GatedProblem] = field(default_factory=list)  # New, but below `fail_on`.
    known: list[GatedProblem] = field(default_factory=list)  # The baseline has them too.
    accepted: list[GatedProblem] = field(default_factory=list)
