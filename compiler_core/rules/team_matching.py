"""Apply a team's rules to the messages of a log that no built-in rule names."""

from collections.abc import Sequence

from compiler_core.evidence import Event, Evidence
from compiler_core.logs.tally import FAILED_STATUS, Recognised, Tally
from compiler_core.report import Basis, Logged
from compiler_core.rules import recognition, team
from compiler_core.rules.messages import Judged
from compiler_core.rules.rule import PRINTED
from compiler_core.rules.team import Pattern, TeamRule

# The built-in rules that only collect what no other rule knows.
UNNAMED = recognition.CATCH_ALLS | {
    "unknown-failure",
    "reported-failure",
    "other-error",
    "ended-on-error",
}


class TeamMatcher:
    """Recognises messages with the built-in rules first, and then with the team's, in order."""

    def __init__(self, rules: Sequence[TeamRule]) -> None:
        self._rules = {team.PREFIX + rule.id: rule.as_rule() for rule in rules}
        self._patterns = [(team.PREFIX + rule.id, Pattern(rule.pattern)) for rule in rules]

    def recognise(self, event: Event, text: str) -> Recognised:
        found = recognition.recognise(event, text)
        # An INFO line that quotes a status is offered to the built-in rules again, as plain text.
        comes_again = event is Event.LOG_INFO and FAILED_STATUS in found.facts
        is_named = found.rule and found.rule not in UNNAMED
        if is_named or comes_again or event not in PRINTED:
            return found
        message = team.comparable(text)
        for rule_id, pattern in self._patterns:
            if pattern.occurs_in(message):
                # It is not marked as noise, so that a failure in its later lines is still seen.
                return Recognised(rule_id, False, False, False, found.facts, traits=found.traits)
        return found

    def judge(self, tally: Tally) -> list[Judged]:
        """Returns the messages that the team's rules matched.

        They keep the team's severity, however the run went on. A failure that ended the run still
        comes before them as its root cause.
        """
        return [
            (
                self._rules[rule_id],
                Evidence(
                    group.event,
                    group.message.strip()[: team.MATCHED_CHARACTERS],
                    Basis.RULE,
                    gist=rule_id,
                    lines=sorted(set(group.lines)),
                    count=group.count,
                    precedes_the_end=True,
                    logged=Logged(marks=[group.number], ranks=group.all_ranks),
                ),
            )
            for (rule_id, *_), group in tally.groups.items()
            if group.count and rule_id in self._rules
        ]
