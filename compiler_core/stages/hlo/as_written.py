"""Run TensorFlow's XLA passes on the module as written, which the StableHLO round trip may change."""

import re
from dataclasses import dataclass, field

from compiler_core.engines.hlo_protocol import AsWritten, XlaTrace
from compiler_core.errors import EngineMissing, EngineUnavailable
from compiler_core.evidence import Event
from compiler_core.report import PassOutcome, Route
from compiler_core.rules.fingerprint import mask
from compiler_core.sandbox import Ending
from compiler_core.stages.context import OUR_LIMITS, first_line
from compiler_core.stages.hlo import failures, obstacles
from compiler_core.stages.hlo.unit import CompilationUnit, failure_of, phase_of, problem_of, tally

FILE = "as-written.hlo"
TIME_SHARE = 0.5
PARSE_SECONDS = 20
WHERE = "This is the module as written, in TensorFlow's XLA."
_UNBOUNDED = re.compile(r"[Uu]nbounded")
# The verifier rejects these in a fresh module, though the passes themselves produce them.
_AFTER_PASSES = re.compile(r"(?i)mixed precision|bitcast|layout")


@dataclass
class DirectCompile:
    """How the passes ended on the module as written. Without `passed` or a `message`, they did not run."""

    passed: bool = False
    message: str = ""
    crashed: bool = False
    is_invalid: bool = False
    trace: XlaTrace | None = None
    passes: list[PassOutcome] = field(default_factory=list)

    @property
    def failed_pass(self) -> str:
        return self.trace["failed_pass"] if self.trace else ""

    def report(self, unit: CompilationUnit) -> None:
        event = Event.HLO_COMPILER_DIED if self.crashed else Event.HLO_PASS_FAILED
        event = Event.HLO_INVALID if self.is_invalid else event
        where = "" if self.is_invalid else WHERE
        failures.add(unit, event, self.message, self.trace, self.passes, where)


def run(unit: CompilationUnit) -> DirectCompile:
    context, module = unit.context, unit.module
    context.progress("compile", "Running the passes on the module as written")
    try:
        version = unit.tensorflow.versions()["tensorflow"]
    except EngineMissing:
        module.as_written = "Not run: this toolchain has no TensorFlow."
        return DirectCompile()
    except EngineUnavailable:
        module.as_written = "Not run: this toolchain's TensorFlow does not start."
        return DirectCompile()
    context.report.toolchain["tensorflow"] = version
    outcome = context.job.call(
        "as_written",
        {"path": f"{unit.folder}/{FILE}", "parse_only": False},
        AsWritten,
        context.job.seconds_left * TIME_SHARE,
        parent=unit.tensorflow.start(),
    )
    phase, crashed = phase_of(outcome), outcome.ending is Ending.CRASH
    if phase not in ("passes", "done") and outcome.ending in OUR_LIMITS:
        module.as_written = "Not run: a limit was reached."
        return DirectCompile()
    if phase not in ("passes", "done"):
        module.as_written = f"Not run: TensorFlow {version} " + (
            f"cannot parse it. {first_line(problem_of(outcome))}"
            if phase == "parse"
            else "fails the self-test of the private call that this needs."
        )
        return DirectCompile()
    message = failure_of(outcome)
    trace, passes = unit.trace(outcome, Route.AS_WRITTEN, message, in_a_pass=True)
    excused = _UNBOUNDED.search(message) or (
        (unit.was_compiled_before or not unit.source.has_entry) and _AFTER_PASSES.search(message)
    )
    is_invalid = bool(trace and trace["rejected_input"] and not excused)
    direct = DirectCompile(phase == "done", message, crashed, is_invalid, trace, passes)
    ending = f"{direct.failed_pass or 'the verifier'} failed" if message else "none failed"
    ending = ending if message or direct.passed else "then a limit was reached"
    module.as_written = f"In the XLA of TensorFlow {version}, {tally(passes)}, and {ending}."
    return direct


def parses_in_tensorflow(unit: CompilationUnit) -> bool:
    """True if TensorFlow's XLA, of another version, parses it. Then jaxlib only lacks the syntax."""
    try:
        unit.tensorflow.versions()
    except EngineUnavailable:
        return False
    request = {"path": unit.source.path, "parse_only": True}
    parent = unit.tensorflow.start()
    seconds = min(PARSE_SECONDS, unit.context.job.seconds_left)
    outcome = unit.context.job.call("as_written", request, AsWritten, seconds, parent=parent)
    return phase_of(outcome) == "done"


def report_failed_round_trip(unit: CompilationUnit, complaint: str) -> None:
    """Reports a module that did not get through StableHLO, as its own fault or as the round trip's."""
    direct = run(unit)
    if direct.is_invalid or (direct.failed_pass and not unit.was_compiled_before):
        direct.report(unit)
        return
    if obstacles.report(unit, unit.survey["obstacles"]):
        return
    unit.add(
        Event.ROUTE_LIMIT,
        f"{failures.tidy(complaint)}\nAs written: {unit.module.as_written}",
        gist=complaint,
        identity=[mask(complaint.partition(": ")[2])],  # Without our words before XLA's.
    )
