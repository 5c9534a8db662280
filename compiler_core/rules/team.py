"""A team's own rules for log lines, and the file that holds them.

A pattern is plain text, not a regular expression, so matching it is a fixed number of substring
searches. Digits are ignored, since the reader classifies lines that differ only in digits once.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec

from compiler_core import phrases
from compiler_core.errors import RefusedInput
from compiler_core.limits import MIB
from compiler_core.report import Severity
from compiler_core.rules.rule import PRINTED, Rule

PREFIX = "team-"  # Of the rule id in a finding.
SEVERITIES = (Severity.BENIGN, Severity.HAZARD, Severity.DEGRADED, Severity.FATAL)
FORMAT = 1
MAX_RULES = 100
MAX_ID = 60
MAX_TITLE = 200
MAX_ADVICE = 2000
MAX_PATTERN = 300
MAX_WILDCARDS = 10
MIN_LETTERS = 8  # A shorter pattern would hide messages that nobody has read.
MATCHED_CHARACTERS = 2000  # Of a message.
MAX_FILE_BYTES = 2 * MIB

_NO_DIGITS = str.maketrans("", "", "0123456789")
# What differs between two occurrences of a message, apart from numbers.
_VARIABLE_PART = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*")|[^\s=(]*[/\\][^\s,;)]+|\b0x[0-9a-f]+\b|\b[0-9a-f-]{12,}\b"""
)


class TeamRule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Gives a severity and advice to the messages that contain its pattern."""

    id: str
    pattern: str  # In it, * stands for any text.
    severity: Severity
    title: str
    advice: str = ""

    def as_rule(self) -> Rule:
        return Rule(
            id=PREFIX + self.id,
            severity=self.severity,
            title=self.title,
            meaning=f'This is your team\'s own rule, for messages that contain "{self.pattern}".',
            advice=self.advice or "Your team gave no advice for it.",
            on=PRINTED,
            example=self.pattern,
        )


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    rules: list[TeamRule]


class Pattern:
    """The fixed parts of a pattern, which must occur in a message in their order."""

    def __init__(self, text: str) -> None:
        self._parts = list(filter(None, map(comparable, text.split("*"))))

    def occurs_in(self, message: str) -> bool:
        """True if the parts occur in `message`, which must be a result of `comparable`."""
        position = 0
        for part in self._parts:
            if (position := message.find(part, position)) < 0:
                return False
            position += len(part)
        return True


def comparable(text: str) -> str:
    """Returns the start of the text, without digits, with single spaces and composed accents."""
    composed = unicodedata.normalize("NFC", text)
    return " ".join(composed.translate(_NO_DIGITS).split())[:MATCHED_CHARACTERS]


def is_a_team_rule(rule_id: str) -> bool:
    return rule_id.startswith(PREFIX)


def suggested_pattern(message: str) -> str:
    """Returns the message's first line, with * in place of its names, paths and addresses."""
    line = " ".join(message.strip().partition("\n")[0][:MAX_PATTERN].split())
    parts = re.split(r"\*(?: ?\*)*", _VARIABLE_PART.sub("*", line))
    return "*".join(parts[: MAX_WILDCARDS + 1]).strip("* ")


def validate_pattern(pattern: str) -> None:
    """Raises RefusedInput if the pattern is over a limit, or says too little."""
    if len(pattern) > MAX_PATTERN or pattern.count("*") > MAX_WILDCARDS:
        raise RefusedInput(
            f"A pattern can have {MAX_PATTERN} characters, of which {MAX_WILDCARDS} can be *."
        )
    if sum(map(str.isalpha, pattern)) < MIN_LETTERS:
        raise RefusedInput(
            f"A pattern needs at least {MIN_LETTERS} letters, or it would match unrelated lines."
        )


def to_json(rules: Iterable[TeamRule]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_File(FORMAT, list(rules)))) + b"\n"


def load(path: Path) -> list[TeamRule]:
    """Reads a file that `to_json` wrote, or that was edited since. Raises RefusedInput."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        return _parsed(data)
    except (ValueError, RecursionError, msgspec.ValidationError, RefusedInput) as error:
        raise RefusedInput(f"'{path.name}' cannot be read as rules. {error}") from error


def _parsed(data: bytes) -> list[TeamRule]:
    if len(data) > MAX_FILE_BYTES:
        raise RefusedInput(f"The limit is {phrases.size(MAX_FILE_BYTES)}.")
    file = msgspec.convert(json.loads(data), _File)
    if file.format != FORMAT:
        raise RefusedInput(f"Its format is {file.format}, and this version reads {FORMAT}.")
    if len(file.rules) > MAX_RULES:
        raise RefusedInput(f"It has {len(file.rules):,} rules, and the limit is {MAX_RULES}.")
    to_json(file.rules)  # It refuses half of a surrogate pair, which no report could hold.
    uses = Counter(rule.id for rule in file.rules)
    for number, rule in enumerate(file.rules, 1):
        try:
            _validate(rule, uses[rule.id])
        except RefusedInput as error:
            raise RefusedInput(f"Rule {number}: {error}") from error
    return file.rules


def _validate(rule: TeamRule, uses_of_its_id: int) -> None:
    if uses_of_its_id > 1 or not re.fullmatch(rf"[a-z0-9_-]{{1,{MAX_ID}}}", rule.id):
        raise RefusedInput(
            f"An id must be unique, and have at most {MAX_ID} lower-case letters, digits and dashes."
        )
    if rule.severity not in SEVERITIES:
        raise RefusedInput(f"The severities are {phrases.listing(SEVERITIES)}.")
    if not 0 < len(rule.title.strip()) <= MAX_TITLE or len(rule.advice) > MAX_ADVICE:
        raise RefusedInput(
            f"It needs a title of at most {MAX_TITLE} characters. Advice can have {MAX_ADVICE:,}."
        )
    validate_pattern(rule.pattern)
