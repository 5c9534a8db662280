"""Holds a run's measures against its baseline's, within the budgets that were set."""

import math
from collections.abc import Mapping

from compiler_core.diff import growth
from compiler_core.evidence import Event, Evidence
from compiler_core.options import COMPILE_TIME
from compiler_core.report import Basis, BudgetCheck, CheckStatus, Report

# A new process's first compile varies by this much, whatever it compiles.
MIN_NOISE_SECONDS = 0.25
MAX_MACHINE_RATIO = 4  # How many times as long one worker may take as another.


def check(old: Report | None, new: Report, budgets: Mapping[str, float]) -> list[BudgetCheck]:
    return [_check(old, new, name, percent) for name, percent in budgets.items()]


def evidence(rows: list[BudgetCheck], new: Report) -> list[Evidence]:
    """Returns evidence for each budget that was exceeded, or whose measure only the baseline has."""
    found = []
    for row in rows:
        headline = row.reason.partition("\n")[0].rstrip(".")
        if row.status is CheckStatus.FAILED:
            # With the figures in it, accepting this growth does not accept the next.
            # Times never repeat, so only their magnitude counts.
            is_timed = row.name == COMPILE_TIME
            figures = (
                [new.graph.nodes, round(math.log2(row.value or 1))]
                if is_timed
                else [row.baseline, row.value]
            )
            identity = [row.name, *(f"{figure:.2g}" for figure in figures)]
            event, basis = Event.OVER_BUDGET, Basis.OBSERVED
            found.append(Evidence(event, row.reason, basis, headline, row.name, identity=identity))
        elif row.baseline is not None and row.value is None:
            found.append(
                Evidence(Event.BUDGET_NOT_CHECKED, row.reason, headline=headline, gist=row.name)
            )
    return found


def _check(old: Report | None, new: Report, name: str, percent: float) -> BudgetCheck:
    quantity = growth.QUANTITIES[name]
    before, after = quantity.read(old) if old else None, quantity.read(new)

    def row(status: CheckStatus, reason: str) -> BudgetCheck:
        return BudgetCheck(
            name=name, percent=percent, status=status, reason=reason, baseline=before, value=after
        )

    if old is None or before is None or after is None:
        why = _why_not_checked(old, before, after)
        return row(CheckStatus.NOT_CHECKED, f"The {name} budget was not checked: {why}.")
    change, budget = growth.change(quantity, before, after), f"its budget of {percent:g}%"
    if 100 * after <= (100 + percent) * before:
        return row(CheckStatus.PASSED, f"{change}, within {budget}.")
    if name == COMPILE_TIME and _is_noise(old, new, percent):
        return row(CheckStatus.PASSED, f"{change}. Its excess over {budget} is within the noise.")
    reason = f"{change}, over {budget}.\n{growth.cause(quantity, old, new)}"
    return row(CheckStatus.FAILED, reason.rstrip())


def _why_not_checked(old: Report | None, before: float | None, after: float | None) -> str:
    if old is None:
        return "there is no baseline"
    if before is None:
        return (
            "neither run has that measure" if after is None else "the baseline lacks that measure"
        )
    return "this run lacks that measure, though its baseline has it"


def _is_noise(old: Report, new: Report, percent: float) -> bool:
    """True unless the fastest new compile is over the budget of the slowest old one, by their spread.

    With the same ops, shapes and toolchain, a slower machine is the likelier cause of a moderate excess.
    """
    before, after = growth.compile_range(old), growth.compile_range(new)
    if not (before and after):
        return True
    if _program(old) == _program(new) and after[0] <= MAX_MACHINE_RATIO * before[1]:
        return True
    noise = max(before[1] - before[0], after[1] - after[0], MIN_NOISE_SECONDS)
    return after[0] - before[1] * (1 + percent / 100) <= noise


def _program(report: Report) -> object:
    shapes = [fed.shape for target in report.targets for fed in target.fed]
    return [cost.ops for cost in report.costs], shapes, report.mode, report.toolchain
