"""Messages of one kind are counted together, so that a log of any length leaves little behind."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from compiler_core.evidence import Event
from compiler_core.logs import details

MAX_LINES = 100
MAX_GROUPS = 300
MAX_RANKS = 1024
MAX_PASS_FAILURES = 1000
DETAILED_MESSAGES = 5
GIST_CHARACTERS = 2000

_STATUS = (
    r"(?:INVALID_ARGUMENT|NOT_FOUND|UNIMPLEMENTED|INTERNAL|FAILED_PRECONDITION|OUT_OF_RANGE|UNAVAILABLE"
    r"|RESOURCE_EXHAUSTED|DEADLINE_EXCEEDED|UNKNOWN|ABORTED|CANCELLED|DATA_LOSS|ALREADY_EXISTS"
    r"|PERMISSION_DENIED"
    r"|Invalid argument|Not found|Unimplemented|Internal|Failed precondition|Out of range|Unavailable"
    r"|Resource exhausted|Deadline exceeded|Unknown|Aborted|Cancelled|Data loss): "
)
STATUS = re.compile(_STATUS)
_WRAPPER = re.compile(
    r"OP_REQUIRES failed at|[Ll]ocal rendezvous is aborting|Executor start aborting|StartAbort"
    r"|Execution of replica \d+ failed|Executor failed to create kernel|Compilation failed: "
    rf"|^\s*(?:\(\d+\) )?{_STATUS}"
)
_PASS = re.compile(
    r"\s*(function_optimizer|layout|remapper|constant[_ ]folding|shape_optimizer|arithmetic_optimizer"
    r"|dependency_optimizer|loop_optimizer|memory_optimizer|model_pruner|implementation_selector"
    r"|tfg_optimizer"
    r"|common_subgraph_elimination|debug_stripper|pin_to_host_optimizer|scoped_allocator_optimizer"
    r"|autoparallel"
    r"|auto_mixed_precision\w*|tf_data_meta_optimizer|PluggableGraphOptimizer|TensorRTOptimizer"
    r"|meta_optimizer)"
    r"(?:\{.{0,600}\})? failed: ?"
)
_LEVELS = {"I": Event.LOG_INFO, "W": Event.LOG_WARNING, "E": Event.LOG_ERROR, "": Event.LOG_TEXT}


class Recognised(NamedTuple):
    """What the catalogue makes of a message, before the rest of the log is known."""

    rule: str  # Empty for a message that is no finding.
    is_general: bool  # The rule takes many different messages, so its text tells them apart.
    is_noise: bool
    stands_alone: bool
    facts: frozenset[str]


Recognise = Callable[[Event, str], Recognised]


@dataclass(slots=True, eq=False)
class Group:
    number: int  # From 1.
    event: Event
    is_noise: bool  # For certain, whatever follows in the same message.
    stands_alone: bool
    gist: str
    pass_name: str | None
    matched_text: str
    message: str = ""
    count: int = 0
    lines: list[int] = field(default_factory=list)
    ranks: set[str] = field(default_factory=set)
    nodes: list[str] = field(default_factory=list)
    op: str = ""
    layers: list[str] = field(default_factory=list)
    frame: str = ""
    progress_at_the_last: int = 0  # How many progress lines the log had by its last message.

    is_full: bool = False  # Further messages only add to its count and ranks.
    signal: str = ""  # That ended the process. It may stand in a later line than the first.
    code: str = ""  # The line of the user's code at `frame`.

    def describe(self, message: str, frame: str) -> None:
        self.message, self.frame = self.message or message, self.frame or frame
        self.nodes = list(dict.fromkeys(self.nodes + details.nodes(message)))[: details.MAX_NODES]
        self.signal = self.signal or details.signal(message)
        self.op = self.op or details.op(message)
        self.layers = self.layers or details.layers(message, self.nodes)


class Tally:
    def __init__(
        self, recognise: Recognise, mask: Callable[[str], str], first_number: int = 1
    ) -> None:
        """Groups are numbered from `first_number`, so that those of several logs stay apart."""
        self._first_number = first_number
        self.groups: dict[tuple[str, str], Group] = {}
        self.facts: set[str] = set()
        self.versions: dict[str, str] = {}
        self.pass_failures: list[tuple[Group, str]] = []
        self.progress_lines = 0
        self.structured_lines = 0  # With a logger's header, or of a traceback.
        self.has_native_lines = False
        self.last_line = 0
        self.crash_frame = ""  # The innermost in the user's code, as faulthandler prints it.
        self._recognise, self._mask = recognise, mask

    def group_of(self, text: str, event: Event, context: str = "") -> Group | None:
        """`context` also counts for matching, as the functions of a traceback do."""
        failed = _PASS.match(text) if " failed:" in text else None
        pass_name = failed[1].replace(" ", "_") if failed else None
        if failed:
            event, text = Event.PASS_FAILED, f"{pass_name} failed: {text[failed.end() :]}"
        matched = " ".join(f"{text} {context}".split())
        found = self._recognise(event, matched)
        if found.facts:
            self._note(found.facts, text)
        if not found.rule:
            return None
        gist = _gist(text, event) if found.is_general or failed else ""
        is_full = len(self.groups) >= MAX_GROUPS
        key = (found.rule, self._mask(gist) if gist else "")
        if is_full and key not in self.groups:
            key, gist = (found.rule, "more"), "More messages of this kind"
        if key not in self.groups:
            self.groups[key] = Group(
                len(self.groups) + self._first_number,
                event,
                found.is_noise,
                found.stands_alone,
                gist,
                pass_name,
                matched,
            )
        return self.groups[key]

    def stands_alone(self, text: str) -> bool:
        return self._recognise(Event.LOG_TEXT, text).stands_alone

    def note_facts(self, text: str) -> None:
        """For a line that names a frame."""
        self.crash_frame = self.crash_frame or details.crash_frame(text)
        self._note(self._recognise(Event.LOG_INFO, text).facts, text)

    def _note(self, facts: frozenset[str], text: str) -> None:
        self.facts |= facts
        for name in sorted(facts & details.VERSIONS.keys()):
            self.versions.setdefault(name, details.version(name, text))


def event_of(level: str, native: bool, text: str) -> Event:
    """A wrapper's own level says nothing: the status in it decides."""
    if level == "F":
        return Event.LOG_ABORT
    if (
        _WRAPPER.search(text, 0, 400)
        and (native or not level)
        and (level != "E" or not STATUS.match(text))
    ):
        return Event.LOG_STATUS
    return Event.LOG_NOTICE if level == "W" and not native else _LEVELS[level]


def _gist(text: str, event: Event) -> str:
    """The first line that says something. TensorFlow puts several before it that do not."""
    lines = [line.strip() for line in text[: 4 * GIST_CHARACTERS].split("\n") if line.strip()] or [
        ""
    ]
    first = lines[0]
    if event is Event.LOG_STATUS and (status := STATUS.search(first)):
        first = first[status.start() :]
    if re.search(r"(?:root error\(s\) found\.|execution error:|in user code:|:)$", first):
        empty = re.compile(r"Detected at node|Node: |\d+ root error|<stack traces")
        more = [line for line in lines[1:] if not empty.match(line)]
        first = f"{first.partition(': ')[0]}: {more[0]}" if more else first
    return re.sub(r"^(?:\w+\.)+(?=\w+(?:Error|Exception))", "", first)[:GIST_CHARACTERS]
