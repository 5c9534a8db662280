"""Self-tests for a device: a graph and a module that are known to compile and run correctly."""

from pathlib import Path

from compiler_core.errors import EngineUnavailable
from compiler_core.limits import Limits
from compiler_core.options import Device, Options
from compiler_core.pipeline import diagnose
from compiler_core.report import OutputStatus
from compiler_core.sandbox import Engine

CASES = {"TensorFlow": "layer.pbtxt", "XLA": "layer.hlo"}
LIMITS = Limits(seconds=300)


def problem(engine: Engine, case: str, device: Device) -> str:
    """Runs the named case and returns what went wrong, or "" if XLA compiled it and the results match."""
    path = Path(__file__).with_name(CASES[case])
    try:
        report = diagnose(path, Options(device=device), engine=engine, limits=LIMITS)
    except EngineUnavailable as error:
        return str(error)
    if not report.verdict.is_harmless:
        return " ".join(report.findings[0].message.split())
    compared = {check.status for target in report.targets for check in target.outputs}
    if compared != {OutputStatus.MATCH}:
        return "Its results were not compared."
    compiled = any((p.engine, p.device) == ("xla", device) for p in report.passes)
    return "" if compiled else "XLA compiled nothing."


def first_problem(engine: Engine, device: Device) -> str:
    """Runs the cases until one fails and returns what went wrong, or "" if all of them pass."""
    problems = ((case, problem(engine, case, device)) for case in CASES)
    return next((f"{case}: {what}" for case, what in problems if what), "")
