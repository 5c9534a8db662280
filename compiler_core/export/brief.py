"""Renders a report for a Python session: a few lines of text, or HTML for a notebook."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from compiler_core.export import facts
from compiler_core.export.result import printable
from compiler_core.report import Finding, Report, Severity, advice_parts

MAX_FINDINGS = 5


def as_text(report: Report) -> str:
    lines = [f"{report.input.name}: {report.verdict.upper()}", f"  {report.summary}"]
    for finding in report.findings[:MAX_FINDINGS]:
        source = f" ({finding.source})" if finding.source else ""
        lines.append(f"  {finding.severity}: {finding.title}{source}")
    if more := len(report.findings[MAX_FINDINGS:]):
        lines.append(f"  And {more:,} more in .findings.")
    return printable("\n".join(lines))


def as_html(report: Report) -> str:
    """Returns HTML without styles, so that it follows the notebook's theme."""
    head = (
        f"<b>{escape(report.input.name)}: {report.verdict.upper()}</b><br>{escape(report.summary)}"
    )
    checks = "".join(
        f'<tr><td>{escape(c.name)}</td><td>{c.label}</td><td align="left">{escape(c.reason)}</td></tr>'
        for c in report.checks
    )
    findings = "".join("".join(_finding(finding)) for finding in report.findings)
    # Jupyter would otherwise take a "$" in a message for the start of a formula.
    return printable(
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{head}</p>{findings}<table>{checks}</table></div>'
    )


def _finding(finding: Finding) -> Iterator[str]:
    yield "<details>" if finding.severity is Severity.BENIGN else "<details open>"
    yield f"<summary><b>{finding.severity}</b>: {escape(finding.title)}</summary>"
    yield f"<pre>{escape(finding.message)}</pre>"
    yield from (f"<p>{escape(line)}</p>" for line in facts.in_the_program(finding))
    yield f"<p>{escape(finding.meaning)}</p>"
    for is_code, text in advice_parts(finding.advice):
        yield f"<pre>{escape(text)}</pre>" if is_code else f"<p>{escape(text)}</p>"
    yield "</details>"
