"""Work backwards from the end of a log, to classify the errors that no work followed."""

import re

from compiler_core.evidence import Event
from compiler_core.logs import traits
from compiler_core.logs.activity import Work
from compiler_core.logs.tally import STATUS
from compiler_core.logs.tracebacks import Origin
from compiler_core.logs.traits import Trait
from compiler_core.report import Severity
from compiler_core.rules.logged.endings import JOB_FAILED
from compiler_core.rules.messages import NEAR_LINES, Message, Recovery
from compiler_core.rules.outcome import KILLS, has_finished
from compiler_core.rules.recovery import FEW, Runs, end_of_chain

CUT_OFF = "traceback-cut-off"
_FALLBACK = re.compile(
    r"(?i)\b(?:fall(?:s|ing)?|fell)[ -]?back|will be used instead|Restored \w+ execution plan"
)
# The rules for an error that is not known to end a process, but may have.
POSSIBLE_ENDINGS = (
    "unknown-error",
    "unknown-failure",
    "reported-failure",
    "failure-before-a-crash",
)
# A mistake in the program itself, which no earlier failure of a device or a compiler explains.
_PROGRAM_ERROR = re.compile(
    r"\W*(?:Name|UnboundLocal|Import|ModuleNotFound|Attribute|Key|Index|Syntax|Indentation"
    r"|FileNotFound|ZeroDivision)Error\b"
)
# What a process raises when another has died, or when it cleans up after its own failure.
_SECONDARY = re.compile(
    r"CalledProcessError|Broken(?:Pipe|ProcessPool|Barrier)|EOFError|Connection\w+Error|CancelledError"
    r"|Process(?:Raised|Exited)Exception|SystemExit|\b_?queue\.Empty|Ray\w+Error|TuneError"
    r"|(?i:exited unexpectedly|terminated abruptly|non-zero|return code|(?:job|trial|task)s? .{0,60}failed)"
)
_CLEAN_UP = re.compile(r"(?i)\b(?:free|destroy(?:ing)?|unload|deallocat\w+|releas\w+|leaking)\b")


def revise(messages: list[Message], runs: Runs) -> list[Message]:
    """Revises each error's `recovery` in view of the others. Returns the messages that remain."""
    messages = _list_a_cut_off_repeat(_list_ended_waits(_list_under_fallbacks(messages)))
    _excuse_logged_exceptions(messages, runs)
    _excuse_the_exit_of_a_finished_run(messages)
    _blame_for_a_bare_exit_status(messages)
    _promote_the_last_error(messages)
    # Compilers routinely log failed attempts at INFO.
    return [m for m in messages if not m.group.is_at_info or _is_a_final_failure(m)]


def is_a_program_error(message: Message) -> bool:
    return message.rule.is_general and bool(_PROGRAM_ERROR.match(message.evidence.message))


def is_secondary(failure: Message) -> bool:
    """True if the failure only reports that another process or task has failed."""
    is_raised = failure.is_an_exception and _SECONDARY.search(failure.evidence.message, 0, 300)
    return failure.rule.follows_others or bool(is_raised)


def work_between(earlier: Message, later: Message) -> int:
    """Returns how many lines of work the earlier message's process printed between the two."""
    process = earlier.process
    return max(0, process.after(earlier.last_line).lines - process.after(later.first_line).lines)


def _failures(messages: list[Message]) -> list[Message]:
    return [m for m in messages if m.is_fatal and m.recovery is Recovery.NO]


def _is_a_final_failure(message: Message) -> bool:
    return message.is_fatal and not message.process.after(message.last_line).lines


def _list_under_fallbacks(messages: list[Message]) -> list[Message]:
    """Lists an error under the fallback that directly follows it, since it is the reason for that."""
    reasons: set[Message] = set()
    for fallback in filter(_is_a_fallback, messages):
        found = [m for m in messages if m not in reasons and _is_the_reason_for(m, fallback)]
        for reason in found:
            fallback.attach(reason)
        reasons.update(found)
    return [message for message in messages if message not in reasons]


def _is_a_fallback(message: Message) -> bool:
    is_stated = message.rule.gpu == "lost" or bool(_FALLBACK.search(message.evidence.message))
    return is_stated and message.rule.severity is Severity.DEGRADED


def _is_the_reason_for(error: Message, fallback: Message) -> bool:
    origin = end_of_chain(error.group).origin
    return (
        error.is_an_error
        and origin in (Origin.PRINTED, Origin.CAUGHT, Origin.LOGGED)
        and not error.ends_a_process
        and error.process is fallback.process
        and error.last_line < fallback.last_line
        and fallback.first_line - error.last_line < NEAR_LINES
        and error.first_line > fallback.first_line - 2 * NEAR_LINES
        and not work_between(error, fallback)
    )


def _list_ended_waits(messages: list[Message]) -> list[Message]:
    """Lists the warnings about stuck threads under the message that each of them went on."""
    by_rule = {message.rule.id: message for message in messages}
    stuck, unstuck = by_rule.get("ranks-waiting"), by_rule.get("thread-unstuck")
    if not (stuck and unstuck) or unstuck.evidence.count < stuck.evidence.count:
        return messages
    ended = unstuck.group.last_lines
    if any(ended.get(process, 0) < line for process, line in stuck.group.last_lines.items()):
        return messages
    unstuck.attach(stuck)
    return [message for message in messages if message is not stuck]


def _list_a_cut_off_repeat(messages: list[Message]) -> list[Message]:
    """Lists a last error that breaks off within an earlier one's status under that whole one."""
    last = max(messages, key=lambda message: message.last_line, default=None)
    if not (last and last.is_an_error and last.is_vague and last.recovery is Recovery.NO):
        return messages
    start = _from_its_status(last)
    for whole in (message for message in messages if message.is_fatal):
        status = _from_its_status(whole)
        if start and status != start and status.startswith(start) and whole.process is last.process:
            whole.attach(last)
            whole.recovery = Recovery.NO
            return [message for message in messages if message is not last]
    return messages


def _from_its_status(message: Message) -> str:
    line = message.evidence.message.partition("\n")[0]
    return line[status.start() :] if (status := STATUS.search(line)) else ""


def _excuse_logged_exceptions(messages: list[Message], runs: Runs) -> None:
    """Counts a logged exception as the run's failure only if the log offers no other."""
    failures = _failures(messages)
    logged = [m for m in failures if end_of_chain(m.group).origin.is_logged]
    others = [m for m in failures if m not in logged and not is_secondary(m)]
    for message in logged:
        process = runs.whole_run_of(message.process)
        if end_of_chain(message.group).origin is Origin.TOLERATED:
            is_excused = len(messages) > len(logged) or bool(process.last(*Work))
        elif others:
            is_excused = message.rule.is_general
        else:
            is_excused = has_finished(process)
        if is_excused:
            message.recovery = Recovery.YES


def _excuse_the_exit_of_a_finished_run(messages: list[Message]) -> None:
    """Excuses a thread that dies, or a device that cannot be released, after the work is done."""
    for message in _failures(messages):
        origin = end_of_chain(message.group).origin
        is_printed = origin is Origin.PRINTED and not message.ends_a_process
        is_clean_up = (
            is_printed and message.rule.is_symptom and _CLEAN_UP.search(message.evidence.message)
        )
        if (is_clean_up or origin is Origin.IN_A_THREAD) and has_finished(message.process):
            message.recovery = Recovery.YES


def _blame_for_a_bare_exit_status(messages: list[Message]) -> None:
    """Takes back a recovery if a launcher then reports a failure that nothing else explains.

    The lines after the exception were then the launcher's.
    """
    failures = _failures(messages)
    if not failures or not all(map(_is_a_launchers_report, failures)):
        return
    for message in sorted(messages, key=lambda m: m.last_line, reverse=True):
        origin, distance = message.group.origin, failures[0].first_line - message.last_line
        is_near = origin is not Origin.TOLERATED and 0 < distance < NEAR_LINES
        is_idle = message.process.after(message.last_line).steps < FEW
        is_a_candidate = (is_near and is_idle) or (origin is Origin.UNCAUGHT and distance > 0)
        if message.is_fatal and message.is_an_exception and is_a_candidate:
            message.recovery = Recovery.NO
            return


def _is_a_launchers_report(failure: Message) -> bool:
    return failure.rule.id == JOB_FAILED or (failure.rule.is_general and is_secondary(failure))


def _promote_the_last_error(messages: list[Message]) -> None:
    """Makes an unknown error the failure, if the log or the process ends on it."""
    failures = _failures(messages)
    if not all(map(_says_nothing_of_its_cause, failures)):
        return
    for message in messages:
        if _reports_a_failure(message) and (
            _leads_to(message, failures[0]) if failures else _ends_the_log(message, messages)
        ):
            message.rejudge_as(Event.LOG_LAST_ERROR)
            message.recovery = Recovery.NO
            return


def _says_nothing_of_its_cause(failure: Message) -> bool:
    rule = failure.rule
    return rule.id == CUT_OFF or (rule.is_symptom and rule.stands_alone and rule.id not in KILLS)


def _reports_a_failure(message: Message) -> bool:
    if message.rule.id not in POSSIBLE_ENDINGS or message.group.event is Event.LOG_NOTICE:
        return False
    found = traits.of(message.evidence.message)
    is_trouble = Trait.TROUBLE in found or not message.group.is_unrecognised
    return is_trouble and Trait.TOLERATED not in found


def _leads_to(error: Message, ending: Message) -> bool:
    is_near = 0 < ending.first_line - error.last_line < NEAR_LINES
    return is_near and not work_between(error, ending)


def _ends_the_log(error: Message, messages: list[Message]) -> bool:
    """True if nothing follows the error but more errors, and a little noise from other threads."""
    process = error.process
    if process.after(error.last_line).lines or (
        has_finished(process) and error.group.is_unrecognised
    ):
        return False
    # Native messages after an error of Python's show that the framework has started or gone on.
    allowed = FEW if error.group.is_native else 0
    later = [m for m in messages if m.last_line > error.last_line and not m.is_an_error]
    return len(later) <= allowed and all(m.rule.severity is Severity.BENIGN for m in later)
