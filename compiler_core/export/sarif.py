"""Renders reports as SARIF 2.1.0, in the form that GitHub code scanning reads."""

from __future__ import annotations

import functools
import hashlib
import importlib.util
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from compiler_core.export.facts import in_the_program
from compiler_core.export.result import Gates, Refusal, Result, to_json
from compiler_core.gate import Gate, GatedProblem
from compiler_core.report import Finding, Report, Role, Severity

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
MAX_DESCRIPTION = 1024
LEVELS = {
    Severity.BENIGN: "note",
    Severity.HAZARD: "warning",
    Severity.UNKNOWN: "warning",
    Severity.DEGRADED: "warning",
    Severity.FATAL: "error",
}


def render(results: Sequence[Result], threshold: Severity, gates: Gates = ()) -> str:
    reports = [result for result in results if isinstance(result, Report)]
    refusals = [result for result in results if isinstance(result, Refusal)]
    rules = {finding.rule: _rule(finding) for report in reports for finding in report.findings}
    notices = [
        {
            "level": "error",
            "message": _message(refusal.error),
            "locations": [{"physicalLocation": _file(refusal.name)}],
        }
        for refusal in refusals
    ]
    found = [
        each
        for report, gate in zip_longest(results, gates)
        if isinstance(report, Report)
        for each in _results(report, gate)
    ]
    run = {
        "tool": {"driver": {"name": "Graphtriage", "rules": list(rules.values())}},
        "invocations": [
            {"executionSuccessful": not refusals, "toolExecutionNotifications": notices}
        ],
        # GitHub ignores `suppressions`, and closes an alert only when its result is absent.
        "results": [result for result in found if "suppressions" not in result],
        "properties": {
            "accepted": [result for result in found if "suppressions" in result],
            "checks": [
                {"input": report.input.name, "name": c.name, "status": c.status, "reason": c.reason}
                for report in reports
                for c in report.checks
            ],
        },
    }
    return to_json({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _message(text: str) -> dict[str, str]:
    """Builds a SARIF message. Brackets and braces are escaped, as they start links and placeholders."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", text))}


@functools.cache
def _catalogue() -> dict[str, Any]:
    """Returns the rules by id. The light distribution has none."""
    if not importlib.util.find_spec("compiler_core.rules"):
        return {}
    return {rule.id: rule for rule in importlib.import_module("compiler_core.rules").CATALOGUE}


def _rule(finding: Finding) -> dict[str, object]:
    # A finding's own words may hold for it alone, and the description is shared by all of its rule.
    described = _catalogue().get(finding.rule, finding)
    meaning = described.meaning or described.title
    return {
        "id": finding.rule,
        "shortDescription": _message(described.title),
        "fullDescription": _message(meaning[:MAX_DESCRIPTION]),
        "help": _message(f"{meaning}\n\n{described.advice}"),
    }


def _results(report: Report, gate: Gate | None) -> Iterator[dict[str, Any]]:
    occurrences = Counter[str]()
    for finding in report.findings:
        identity = finding.fingerprint_v2 or finding.fingerprint
        occurrences[identity] += 1
        hashed = hashlib.sha256(f"{report.input.name}\n{identity}".encode(errors="replace"))
        fingerprints = {
            # GitHub identifies an alert by this fingerprint alone.
            "primaryLocationLineHash": f"{hashed.hexdigest()[:16]}:{occurrences[identity]}",
            "graphtriage/v1": finding.fingerprint,
            **({"graphtriage/v2": finding.fingerprint_v2} if finding.fingerprint_v2 else {}),
        }
        lines = f"{finding.title}.", finding.message, *in_the_program(finding), finding.advice
        yield {
            "ruleId": finding.rule,
            "level": LEVELS[finding.severity],
            "message": _message("\n".join(lines)),
            **_locations(report, finding),
            "partialFingerprints": fingerprints,
            "occurrenceCount": finding.count,
            "properties": {
                "severity": finding.severity,
                "basis": finding.basis,
                "pass": finding.pass_name,
                "module": finding.module,
            },
        } | (_gate_fields(finding, gate) if gate else {})


def _gate_fields(finding: Finding, gate: Gate) -> dict[str, object]:
    """Returns the SARIF fields that say whether the gate found the problem new, known or accepted."""

    def matches(problem: GatedProblem) -> bool:
        own = finding.fingerprint, finding.fingerprint_v2
        return (problem.fingerprint, problem.fingerprint_v2) == own

    listed = (*gate.new, *gate.unknown, *gate.minor, *gate.known, *gate.accepted)
    problem = next(filter(matches, listed), None)
    if problem is None:  # A run that has no gate lists nothing.
        return {}
    common: dict[str, object] = {"level": LEVELS[problem.severity], "hostedViewerUri": problem.url}
    if problem in gate.accepted:
        return common | {"suppressions": [{"kind": "external", "status": "accepted"}]}
    if problem in gate.unknown:
        return common
    return common | {"baselineState": "unchanged" if problem in gate.known else "new"}


def _locations(report: Report, finding: Finding) -> dict[str, object]:
    """Points at the user's own line if it is known, so that the finding lands on a pull request."""
    in_the_upload = _location(report, finding)
    source = re.fullmatch(r"([^<].*):([1-9]\d{0,8})", finding.source)
    if not source:
        return {"locations": [in_the_upload]}
    line, snippet = int(source[2]), {"snippet": {"text": finding.source_text}}
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2}
    place = _file(source[1], "file://" * source[1].startswith("/"))
    place["region"] = region | (snippet if finding.source_text else {})
    return {
        "locations": [in_the_upload | {"physicalLocation": place}],
        "relatedLocations": [{"id": 0, "physicalLocation": in_the_upload["physicalLocation"]}],
    }


def _location(report: Report, finding: Finding) -> dict[str, object]:
    path, has_lines = _path(report, finding)
    is_placed = has_lines and finding.lines
    line, column = (finding.lines[0], finding.column or 1) if is_placed else (1, 1)
    region = {"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + 1}
    nodes = dict.fromkeys([finding.first_node.name] if finding.first_node else [])
    nodes |= dict.fromkeys(finding.nodes)
    return {
        "physicalLocation": _file(path) | {"region": region},
        "logicalLocations": [{"fullyQualifiedName": node} for node in nodes],
    }


def _path(report: Report, finding: Finding) -> tuple[str, bool]:
    """Returns the file to point at, and whether the finding's line numbers refer to that file."""
    inner = next((m.file for m in report.modules if m.name == finding.module), finding.file)
    if finding.logged and report.log:
        log = next((each for each in report.logs if each.name == finding.logged.log), report.log)
        if not log.is_in_upload:
            return log.name or report.input.name, True
        inner = log.name
    if not report.input.is_folder:
        return report.input.name, not inner
    # GitHub shows no alert on a folder.
    inner = inner or next(
        (f.path for f in report.files if f.role is Role.MODEL and not f.reason), ""
    )
    return str(PurePosixPath(report.input.name, inner)), True


def _file(name: str, scheme: str = "") -> dict[str, object]:
    return {"artifactLocation": {"uri": scheme + quote(name.removeprefix("./"), errors="replace")}}
