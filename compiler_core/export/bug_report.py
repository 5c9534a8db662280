"""Renders a report as a bug report for a compiler's maintainers: what happens, and how to see it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from compiler_core import phrases
from compiler_core.export.facts import in_the_program, what_was_fed
from compiler_core.export.markdown import fenced, plain
from compiler_core.export.result import log_safe
from compiler_core.options import Options, spell_input_shapes
from compiler_core.report import Finding, Report, Role, Severity

_SETTINGS = {
    "grappler": "as a tf.function or in a Session, with TensorFlow's default optimisations",
    "auto-cluster": "with TF_XLA_FLAGS='--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit'",
    "jit": "with jit_compile=True",
}


def render(report: Report, options: Options) -> str:
    """Returns the bug report in Markdown, without the advice, which is for the model's author."""
    return log_safe("\n\n".join(_blocks(report, options))) + "\n"


def _blocks(report: Report, options: Options) -> Iterator[str]:
    yield f"## {plain(report.summary)}"
    yield "### What happens"
    findings = [f for f in report.findings if f.severity is not Severity.BENIGN] or report.findings
    for finding in findings:
        yield from _finding(finding)
    if not findings:
        yield "No fault was found."
    yield "### Steps to reproduce"
    yield "\n".join(f"{n}. {plain(step)}" for n, step in enumerate(_steps(report), 1))
    yield "Graphtriage does all of that with:"
    yield fenced(_command(report, options), "sh")
    if versions := (
        report.log.versions if report.rests_on_rules_alone and report.log else report.toolchain
    ):
        yield "### Environment"
        listed = (item for item in versions.items() if item[0] != "name")
        yield "\n".join(f"- {plain(name)}: {plain(version)}" for name, version in listed)


def _finding(finding: Finding) -> Iterator[str]:
    in_pass = f", in the pass {finding.pass_name}" if finding.pass_name else ""
    yield f"**{plain(finding.title + in_pass)}**"
    yield fenced(finding.message, "text")
    yield from map(plain, in_the_program(finding))


def _steps(report: Report) -> Iterator[str]:
    name = report.input.name
    if report.rests_on_rules_alone:
        yield f"Read the attached log, {name}. The program that printed it is needed to run it again."
        return
    yield f"Install {phrases.engines(report.toolchain)}, and load the attached {name}."
    yield from what_was_fed(report)
    device = report.device.upper()
    if report.has_only_xla_modules:
        yield f"Compile it with XLA and run it on the {device}."
        yield "Compare with a compile that has XLA's optional passes off."
    else:
        yield f"Run it on the {device} {_SETTINGS[report.mode]}."
        yield "Compare with a run that has XLA off and disable_meta_optimizer=True."


def _command(report: Report, options: Options) -> str:
    flags = [
        ("--mode", "" if report.modules or report.is_of_a_log else report.mode),
        ("--device", "gpu" * (report.device == "gpu")),
        ("--signature", options.signature),
        ("--virtual-gpu", options.virtual_gpu),
        ("--inputs", "inputs.npz" * any(file.role is Role.INPUTS for file in report.files)),
        *(("--input", shape) for shape in spell_input_shapes(options.input_shapes)),
        *(("--output", name) for name in options.outputs),
    ]
    words = [f"{flag}={value}" for flag, value in flags if value]
    words += ["--special-values"] * options.special_values
    words += ["--compare-modes"] * options.compare_modes
    return shlex.join(["graphtriage", "check", *words, "--", report.input.name])
