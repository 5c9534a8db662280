"""Usage: python -m benchmarks.planted [TRIALS [SEED]]"""

import itertools
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import graphtriage
from benchmarks.planted.faults import FAULTS, SCOPE
from benchmarks.planted.frameworks import JAX, TENSORFLOW
from benchmarks.planted.models import MODELS, Model
from compiler_core.report import Report

TRIALS = 100
LEAST_CAUGHT, LEAST_LOCATED = 0.95, 0.9
WRONG_RESULTS = ("wrong-result", "xla-wrong-result")
BACKWARD_SCOPES = ("gradient_tape", "transpose(")


def write_planted(
    framework: Any, model: Model, fault: str, rng: random.Random, folder: Path
) -> tuple[Path, int]:
    """Writes the model with the fault at a random site. Returns the file, and that site's number."""
    sites: list[None] = []

    def count(x: Any) -> Any:
        sites.append(None)
        return x

    framework.write(model, count, folder)
    chosen, numbers = rng.randrange(len(sites)), itertools.count()

    def plant(x: Any) -> Any:
        if next(numbers) != chosen:
            return x
        with framework.scope(SCOPE):
            return FAULTS[fault](framework, x, rng)

    return framework.write(model, plant, folder), chosen


def outcome(report: Report, fault: str) -> str:
    """A fault is located if the finding's first node is a planted one of the forward pass."""
    rules = ("non-finite-result",) if fault == "NaN source" else WRONG_RESULTS
    found = [finding for finding in report.findings if finding.rule in rules]
    places = [f"{f.first_node.layer}/{f.first_node.name}" for f in found if f.first_node]
    if any(SCOPE in place and not any(s in place for s in BACKWARD_SCOPES) for place in places):
        return "located"
    return "caught" if found else "missed"


def main(trials: int = TRIALS, seed: int = 0) -> int:
    # The three counts have no common factor, so every 30 trials cover each combination.
    cases = zip(
        range(trials), *map(itertools.cycle, ((TENSORFLOW, JAX), MODELS, FAULTS)), strict=False
    )
    outcomes = {fault: Counter[str]() for fault in FAULTS}
    with tempfile.TemporaryDirectory() as folder, graphtriage.Engine() as engine:
        for number, framework, model, fault in cases:
            rng = random.Random(f"{seed} {number}")
            path, site = write_planted(framework, MODELS[model], fault, rng, Path(folder))
            report = graphtriage.check(path, engine=engine, mode="jit")
            result = outcome(report, fault)
            outcomes[fault][result] += 1
            if result != "located":
                place = f"{fault} at site {site} of the {model}, in {framework.name}"
                print(f"Trial {number}, {place}: {result}. {report.summary}", flush=True)
    outcomes["all"] = sum(outcomes.values(), Counter())
    for fault, counts in outcomes.items():
        caught = counts["caught"] + counts["located"]
        print(f"{fault}: {caught} caught and {counts['located']} located, of {counts.total()}")
    located = outcomes["all"]["located"]
    caught = outcomes["all"]["caught"] + located
    return int(caught < LEAST_CAUGHT * trials or located < LEAST_LOCATED * trials)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
