"""A log's message while it is being judged, and how one is listed under another."""

from dataclasses import dataclass, replace
from enum import IntEnum

from compiler_core.evidence import Event, Evidence
from compiler_core.logs.activity import Process
from compiler_core.logs.tally import MAX_LINES, Group
from compiler_core.logs.tracebacks import Origin
from compiler_core.report import FollowOn, Severity
from compiler_core.rules.recognition import match
from compiler_core.rules.rule import Rule

Judged = tuple[Rule, Evidence]
MAX_FOLLOW_ONS = 20
NEAR_LINES = 50


class Recovery(IntEnum):
    """Whether a process went on after an error."""

    NO = 0
    UNCLEAR = 1
    YES = 2


@dataclass(eq=False)
class Message:
    """One group of a log's messages, with its rule."""

    rule: Rule
    evidence: Evidence
    group: Group
    recovery: Recovery = Recovery.NO

    @property
    def is_fatal(self) -> bool:
        return self.rule.severity is Severity.FATAL

    @property
    def is_an_error(self) -> bool:
        return self.rule.is_an_error

    @property
    def is_an_exception(self) -> bool:
        return self.group.origin is not Origin.PRINTED

    @property
    def is_vague(self) -> bool:
        """True if its rule does not name a cause."""
        return self.rule.is_general or self.rule.is_symptom

    @property
    def ends_a_process(self) -> bool:
        """True for an abort, a signal or an exit status, which no program can catch."""
        return not self.is_an_exception and (
            self.rule.stands_alone or self.group.event is Event.LOG_ABORT
        )

    @property
    def first_line(self) -> int:
        return self.evidence.lines[0]

    @property
    def last_line(self) -> int:
        return max(self.evidence.lines[-1], *self.group.last_lines.values())

    @property
    def process(self) -> Process:
        """Returns the process that printed it last."""
        return max(self.group.last_lines, key=self.group.last_lines.__getitem__)

    def rejudge_as(self, event: Event) -> None:
        """Gives it the rule for what became of it, in place of the rule for its words."""
        rule = match(replace(self.evidence, event=event))
        assert rule
        # The new rule is general, so the old one has to tell this message from others.
        self.evidence.gist = self.evidence.gist or self.rule.id
        self.rule = rule

    def attach(self, consequence: "Message") -> None:
        """Lists a message under this one, which takes over its lines and what it names."""
        cause, evidence = self.evidence, consequence.evidence
        assert cause.logged
        assert evidence.logged
        added = [as_follow_on(consequence.rule, evidence), *evidence.logged.follow_ons]
        cause.logged.follow_ons = [*cause.logged.follow_ons, *added][:MAX_FOLLOW_ONS]
        cause.logged.marks += evidence.logged.marks
        cause.logged.frame = cause.logged.frame or evidence.logged.frame
        cause.logged.layers = cause.logged.layers or evidence.logged.layers
        cause.lines = sorted({*cause.lines, *evidence.lines})[:MAX_LINES]
        cause.nodes = list(dict.fromkeys(cause.nodes + evidence.nodes))
        cause.op = cause.op or evidence.op
        cause.frames = cause.frames or evidence.frames


def as_follow_on(rule: Rule, evidence: Evidence) -> FollowOn:
    first_line = evidence.message.partition("\n")[0][:300]
    return FollowOn(rule.id, rule.title, first_line, evidence.lines[0], evidence.count)
