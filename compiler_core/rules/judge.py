"""Turn evidence into findings, a verdict and a one-sentence summary."""

from collections.abc import Sequence

from compiler_core import phrases
from compiler_core.evidence import Event, Evidence
from compiler_core.logs.tally import MAX_LINES
from compiler_core.options import Options
from compiler_core.report import Basis, Finding, Report, Severity, Verdict
from compiler_core.rules import checklist, coverage, fingerprint, fingerprint_v2, summary
from compiler_core.rules.catalogue import CATALOGUE, match
from compiler_core.rules.messages import Judged
from compiler_core.rules.rule import Rule

MAX_NODES = 100


def judge(
    report: Report,
    evidence: list[Evidence],
    logged: Sequence[Judged] = (),
    options: Options | None = None,
) -> None:
    """Fills in the report's findings, pass severities, verdict, checks and summary.

    `logged` is the evidence from logs, which has already been matched to its rules.
    """
    matched = [(rule, item) for item in evidence if (rule := match(item))]
    if report.modules or not report.is_of_a_log:
        matched += _unexplained(report, matched)
    matched += logged
    logs = {log.name: number for number, log in enumerate(report.logs)}
    if first := next((item.logged for _, item in logged if item.logged), None):
        logs[first.log] = -1  # This log has the likeliest root cause.
    matched.sort(key=lambda pair: _priority(pair[0], pair[1], logs))
    report.findings = _findings(matched)
    _put_worst_log_first(report)
    report.verdict = Verdict.of(finding.severity for finding in report.findings)
    if report.verdict in (Verdict.FATAL, Verdict.DEGRADED):
        report.findings[0].root_cause = True
    for module in report.modules:
        module_findings = (finding for finding in report.findings if finding.module == module.name)
        module.verdict = Verdict.of(finding.severity for finding in module_findings)
    headline = (matched[0][1].headline or matched[0][0].title) if matched else ""
    narrowing = coverage.narrowing(report, options or Options())
    report.checks = checklist.of(report, narrowing)
    report.summary = summary.sentence(report, headline, narrowing)


def _findings(matched: list[Judged]) -> list[Finding]:
    """Merges evidence with the same symptom into one finding.

    Different failures in different logs or files stay separate.
    """
    findings: list[Finding] = []
    known: dict[tuple[str, ...], Finding] = {}
    for rule, item in matched:
        finding = finding_for(rule, item)
        # The symptom masks names, and so cannot tell two exceptions of one log apart.
        is_an_exception = item.event is Event.LOG_EXCEPTION and rule.is_general
        same = finding.fingerprint_v2 if is_an_exception else finding.symptom
        keys: list[tuple[str, ...]] = [(same, finding.module, "in", _log_of(finding), finding.file)]
        if finding.logged:
            keys.append((finding.fingerprint_v2, finding.module))
        if not finding.file and (not finding.logged or finding.logged.reproduced):
            keys.append((finding.symptom, finding.module))
        first = next((known[key] for key in keys if key in known), finding)
        known |= {key: first for key in keys if key not in known}
        if first is finding:
            findings.append(finding)
        else:
            _add_repeat(first, finding)
        for outcome in item.passes:
            outcome.severity = outcome.severity or rule.severity
    return findings


def _log_of(finding: Finding) -> str:
    return finding.logged.log if finding.logged else ""


def _add_repeat(first: Finding, repeat: Finding) -> None:
    first.count += repeat.count
    first.nodes = list(dict.fromkeys(first.nodes + repeat.nodes))[:MAX_NODES]
    first.basis = Basis.VERIFIED if repeat.basis is Basis.VERIFIED else first.basis
    if first.logged and repeat.logged:
        first.logged.marks += repeat.logged.marks
        if repeat.logged.log != first.logged.log:
            first.logged.also_in = list(dict.fromkeys([*first.logged.also_in, repeat.logged.log]))
            return
    first.lines = sorted({*first.lines, *repeat.lines})[:MAX_LINES]
    first.logged = first.logged or repeat.logged


def _put_worst_log_first(report: Report) -> None:
    worst = next((finding.logged.log for finding in report.findings if finding.logged), None)
    if logs := sorted(report.logs, key=lambda log: log.name != worst):
        report.log, report.other_logs = logs[0], logs[1:]


def _unexplained(report: Report, matched: list[Judged]) -> list[Judged]:
    """Returns an internal error for each model that was not compared, if no finding says why.

    This is a safety net: whatever the stages missed, an unchecked model is never called clean.
    """
    accounted_for = {s.module for s in report.stages if (s.name, s.status) == ("execute", "ok")}
    # A hazard that was verified rests on a comparison too.
    accounted_for |= {
        e.module
        for rule, e in matched
        if (rule.severity, e.basis) == (Severity.HAZARD, Basis.VERIFIED)
    }
    accounted_for |= {
        e.module for rule, e in matched if rule.severity.rank >= Severity.UNKNOWN.rank
    }
    message = "The executions were not compared, for no known reason."
    names = [module.name for module in report.modules] or [""]
    missed = [Evidence(Event.OWN_ERROR, message, module=n) for n in names if n not in accounted_for]
    return [(rule, item) for item in missed if (rule := match(item))]


def _priority(rule: Rule, evidence: Evidence, logs: dict[str, int]) -> tuple[int, ...]:
    """Returns a sort key that puts the most severe finding first.

    Within a severity, failures from the user's log come first, since they really happened: those
    that the run ended on, in log order, and then earlier ones. Other fatal findings follow in the
    catalogue's order.
    """
    if evidence.logged:
        log = logs.get(evidence.logged.log, 0)
        return -rule.severity.rank, 0, log, evidence.precedes_the_end, evidence.lines[0]
    return -rule.severity.rank, 1, CATALOGUE.index(rule) if rule.severity is Severity.FATAL else 0


def finding_for(rule: Rule, evidence: Evidence) -> Finding:
    """Builds the finding for one piece of evidence, including its fingerprints."""
    masked = fingerprint.mask(evidence.gist or evidence.message)
    symptom = fingerprint.symptom(rule.id, evidence.pass_name, evidence.op, masked)
    placed = evidence.nodes and rule.severity is not Severity.BENIGN
    scope = fingerprint.scope_of(evidence.path or evidence.nodes[0]) if placed else ""
    identity = fingerprint_v2.identity_of(evidence, rule.id, rule.severity, scope)
    # A rule with a pattern knows the real fix, so its advice leads. Otherwise the workaround does.
    own = rule.advice_for(evidence.given)
    advice = [own, evidence.workaround] if rule.pattern else [evidence.workaround, own]
    if rewrite := next((each for each in rule.rewrites if each.fits(evidence)), None):
        advice = [rewrite.advice, evidence.workaround, f"Otherwise, {phrases.lower_first(own)}"]
    return Finding(
        rule=rule.id,
        severity=rule.severity,
        basis=evidence.basis,
        title=rule.title,
        message=evidence.message,
        meaning=rule.meaning,
        advice="\n\n".join(filter(None, advice)),
        pass_name=evidence.pass_name,
        op=evidence.op,
        nodes=evidence.nodes[:MAX_NODES],
        symptom=symptom,
        fingerprint=fingerprint.fingerprint(symptom, scope),
        masked_message=masked,
        scope=scope,
        module=evidence.module,
        lines=evidence.lines,
        column=evidence.column,
        count=evidence.count,
        logged=evidence.logged,
        fingerprint_v2=fingerprint_v2.digest(rule.id, evidence.pass_name, evidence.op, identity),
        identity=identity,
        file=evidence.file,
        first_node=evidence.first_node,
        source=evidence.source,
        error_by_depth=evidence.error_by_depth,
        trigger=evidence.trigger,
    )
