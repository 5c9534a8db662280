from typing import Any

from django import template
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.text import slugify

from app.accounts.access import is_admin
from app.accounts.models import Project
from app.runs.glossary import MEANINGS, STATUS_LABELS
from app.runs.models import Run
from compiler_core import phrases
from compiler_core.diff.result import Measure
from compiler_core.export.facts import mode_note, ranks_by_outcome, recommendation, where_it_failed
from compiler_core.report import Finding, Logged, Report, advice_parts
from compiler_core.rules import team, team_matching

register = template.Library()
register.filter("advice_parts", advice_parts)
register.filter("where_it_failed", where_it_failed)
register.filter("ranks_by_outcome", ranks_by_outcome)
register.filter("recommendation", recommendation)
register.filter("mode_note", mode_note)
register.filter("meaning", lambda word: MEANINGS[word])
register.filter("is_a_team_rule", team.is_a_team_rule)
register.filter("shape", phrases.shape)
register.filter("explain_source", phrases.variable_source)
register.filter("size", phrases.size)
register.filter("listing", phrases.listing)
register.filter("flops", phrases.flops)
register.filter("engines", phrases.engines)
register.filter("measure", phrases.measure)

BASES = {
    "verified": "Verified by comparing executions.",
    "observed": "Observed in this run.",
    "rule": "Known from its structure.",
}


@register.simple_tag
def badge(word: str) -> str:
    """Renders a severity, verdict or status as a word. The stylesheet adds its shape and colour."""
    title = format_html(' title="{}"', MEANINGS[word]) if word in MEANINGS else ""
    return format_html('<span class="badge {}"{}>{}</span>', word.replace(" ", "-"), title, word)


@register.simple_tag
def run_badge(run: Run) -> str:
    """Renders a run's verdict, or else its status."""
    return badge(run.verdict or STATUS_LABELS.get(run.status, run.status))


@register.simple_tag
def meanings() -> dict[str, str]:
    return MEANINGS


@register.simple_tag(takes_context=True)
def run_url(context: dict[str, Any], route: str, *arguments: int, **query: object) -> str:
    """Returns the URL of another page of this run, for the same module."""
    return str(context["here"].url(route, *arguments, **query))


@register.simple_tag
def model_url(project: Project, name: str) -> str:
    return project.model_url(name)


@register.simple_tag
def log_line(log: str, line: int) -> str:
    """Returns the query and fragment that show a line of a log on the report's page."""
    log_query = f"{urlencode({'log': log})}&" if log else ""
    return f"?{log_query}line={line}#L{line}"


@register.simple_tag
def cell_link(report: Report, logged: Logged) -> str:
    """Returns the query and fragment that show the notebook's cell which a finding is in."""
    cells = (cell for log in report.logs if log.name == logged.log for cell in log.cells)
    return log_line(logged.log, next(c.first_line for c in cells if c.number == logged.cell))


@register.filter
def anchor(finding: Finding) -> str:
    """Returns the HTML id of a finding on the report's page."""
    return f"finding-{slugify(finding.symptom)}{slugify(finding.fingerprint_v2)[:10]}"


@register.filter
def spaced(word: str) -> str:
    return word.replace("-", " ")


@register.filter
def signed(number: int) -> str:
    return f"{number:+,}".replace("-", "\u2212") if number else ""


@register.filter
def explain_basis(finding: Finding) -> str:
    from_a_log = finding.logged and finding.basis == "rule"
    return "Known from the message." if from_a_log else BASES[finding.basis]


@register.filter
def duration(seconds: float | None) -> str:
    return phrases.duration(seconds) if seconds else "\u2013"


@register.filter
def magnitude(number: float | None) -> str:
    return "\u2013" if number is None else f"{number:.2g}"


@register.filter
def lines(items: list[str]) -> str:
    return "\n".join(items)


@register.filter
def innermost(pipeline: str) -> str:
    return pipeline.rpartition(" > ")[2]


@register.filter
def beyond(items: list[Any], shown: int) -> int:
    """Returns how many items are left after the first `shown`."""
    return max(0, len(items) - shown)


@register.filter
def version(pass_number: int, side: str) -> str:
    """Returns the graph page's key for the graph before or after a pass."""
    return f"{side}-{pass_number}"


@register.filter
def relative_change(measure: Measure) -> str:
    if measure.a is None or measure.b is None:
        return ""
    if measure.unit == "count":
        return signed(round(measure.b - measure.a))
    percent = round(100 * (measure.b / measure.a - 1)) if measure.a else 0
    return f"{signed(percent)}%" if percent else ""


@register.filter
def is_administered_by(project: Project, request: HttpRequest) -> bool:
    return is_admin(request, project)


@register.filter
def is_open_to_a_team_rule(finding: Finding | None) -> bool:
    """True if the finding only collects lines that no rule names, so a team's rule could take them."""
    return bool(finding and finding.rule in team_matching.UNNAMED)


@register.filter
def is_of_the_graph(finding: Finding, node: str) -> bool:
    """True if a node that the finding names is in the uploaded graph.

    A log may come from another build, and name nodes that this graph lacks.
    """
    logged = finding.logged
    return not logged or bool(logged.fingerprint) or node in logged.graph_nodes


@register.filter
def is_reducible(finding: Finding) -> bool:
    return finding.is_reducible
