"""Holds what all pages of a finished run share."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self
from uuid import UUID

import msgspec
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse

from app.accounts.access import can_write
from app.runs import reports
from app.runs.models import PassOutcome, Run
from app.runs.views.lookup import run_or_404
from compiler_core import phrases
from compiler_core.diff.checks import Side
from compiler_core.report import Finding, Module, Route, Stage, Verdict
from compiler_core.view.timeline import QUIET, Chain

TABS = {
    "run": "Report",
    "run-passes": "Passes",
    "run-graph": "Graph",
    "run-clusters": "Clusters",
    "run-pad": "Padding",
    "run-execute": "Execution",
    "run-diff": "Changes",
    "run-versions": "Versions",
}
ROUTES = {
    Route.AS_WRITTEN: " on the module as written",
    Route.RECORDED: " in your dump",
    Route.LOG: " in your log, which shows only failures",
}


class RunPage:
    """A finished run's report, and the module or graph of it that the page shows."""

    def __init__(self, request: HttpRequest, run: Run, module: str | None = None) -> None:
        self.request, self.run = request, run
        self.whole_report = report = reports.load(run, with_passes=False)
        self.leading = (
            report.findings[0] if report.findings and report.verdict != "benign" else None
        )
        self.modules = sorted(report.modules, key=_importance, reverse=True)
        self._choose(module)

    def _choose(self, module: str | None) -> None:
        names = module, self.request.GET.get("module"), self.leading and self.leading.module
        named = (listed for name in names for listed in self.modules if listed.name == name)
        self.chosen = next(named, self.modules[0] if self.modules else None)
        self.module_name = self.chosen.name if self.chosen else ""
        # One of several TensorFlow graphs is shown as if it had been uploaded alone.
        self.module = None if self.chosen and self.chosen.graph else self.chosen
        self.report = self.whole_report.of_graph(self.module_name)

    def in_module(self, module: str) -> Self:
        """Returns a copy that shows another module, without loading the report again."""
        other = copy.copy(self)
        other.__dict__.pop("busy_chains", None)
        other._choose(module)
        return other

    @classmethod
    def of(cls, request: HttpRequest, pk: UUID) -> Self:
        return cls(request, run_or_404(request, pk, status=Run.Status.DONE))

    @property
    def passes(self) -> QuerySet[PassOutcome]:
        return self.run.passes.filter(module__in=["", self.module_name])

    @cached_property
    def busy_chains(self) -> list[Chain]:
        """The pass chains without their unchanged and skipped passes, which are the majority."""
        return reports.chains(self.passes.exclude(status__in=QUIET))

    @cached_property
    def can_write(self) -> bool:
        return can_write(self.request, self.run.project)

    @cached_property
    def pass_tally(self) -> str:
        """Counts the passes by who ran them, since a stage's own figure is of only some of them."""
        counts = {status: Count("pk", filter=Q(status=status)) for status in ("changed", "failed")}
        groups = self.passes.values("engine", "route", "device").annotate(all=Count("pk"), **counts)
        return " ".join(map(_tallied, groups.order_by("engine", "device", "route")))

    @property
    def findings(self) -> list[Finding]:
        return [f for f in self.report.findings if f.module in ("", self.module_name)]

    def side(self) -> Side:
        """Returns the whole run, with all of its modules, as one side of a diff."""
        report = msgspec.structs.replace(self.whole_report, passes=reports.passes_of(self.run))
        return Side(report, self.run.chosen_options)

    def stage(self, name: str) -> Stage | None:
        matching = (s for s in self.report.stages if (s.name, s.module) == (name, self.module_name))
        return next(matching, None)

    def url(self, route: str, *arguments: int, **query: object) -> str:
        """Returns the URL of another page of this run, for the same module. Omits None values."""
        module = self.module_name if len(self.modules) > 1 else None
        parameters = {
            key: str(value)
            for key, value in {"module": module, **query}.items()
            if value is not None
        }
        return reverse(route, args=[self.run.pk, *arguments], query=parameters)

    def context(self, tab: str = "run", **more: Any) -> dict[str, Any]:
        has_stages = self.module or not self.report.is_of_a_log
        shown = TABS if has_stages else ("run", "run-passes", "run-diff")
        labels = TABS | ({"run-clusters": "Fusions"} if self.module else {})
        return {
            "run": self.run,
            "project": self.run.project,
            "can_write": self.can_write,
            "report": self.report,
            "modules": self.modules,
            "module": self.module,
            "chosen": self.chosen,
            "module_noun": self.whole_report.module_noun,
            "tabs": [(labels[route], self.url(route), route == tab) for route in shown],
            "here": self,
            **more,
        }


def _tallied(group: Mapping[str, Any]) -> str:
    who = "XLA" if group["engine"] == "xla" else "Grappler"
    is_virtual = group["device"].startswith("virtual")
    where = f" for a {group['device']}" if is_virtual else ROUTES.get(group["route"], "")
    ran = phrases.count(group["all"], "pass", "passes")
    return f"{who}{where}: {ran}, {group['changed']:,} changed, {group['failed']:,} failed."


def _importance(module: Module) -> tuple[int, int]:
    """Ranks modules by verdict and then by size. Clean and benign count as equal."""
    fine = list(Verdict).index(Verdict.BENIGN)
    return max(list(Verdict).index(module.verdict), fine), module.instructions
