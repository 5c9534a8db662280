"""Turn an optimised run's errors and crashes into evidence that names the pass at fault."""

import re
from dataclasses import replace
from functools import partial

from compiler_core import phrases
from compiler_core.engines.protocol import CompilablePart, Failure, Site
from compiler_core.evidence import Event, Evidence
from compiler_core.report import Basis
from compiler_core.rules.fingerprint_v2 import BLOCKING_OPS
from compiler_core.stages.differential.bisect import FaultyPass
from compiler_core.stages.differential.compare import Comparison
from compiler_core.stages.differential.reporting import (
    MAX_CAUSES,
    attribute_failure,
    find_faulty_pass,
)
from compiler_core.stages.differential.runner import RAN_CORRECTLY, Measurement
from compiler_core.stages.tf import switches
from compiler_core.stages.tf.executor import results_of
from compiler_core.stages.tf.runner import GraphRunner
from compiler_core.stages.tf.runs import describe as describe_trial

LOOP_GRADIENT = re.compile(r"gradient_tape/.*while")


class Blame:
    """Reports why a graph's optimised run did not give results. See `find_faulty_pass` for `known_pass`."""

    def __init__(self, runner: GraphRunner, known_pass: str | None = None) -> None:
        self.runner, self.known_pass = runner, known_pass
        self.context, self.executor = runner.context, runner.executor
        self.comparison = Comparison(runner)
        observed = runner.optimised.observed
        self.blockers = observed["blockers"] if observed else []
        self.compilable = observed.get("compilable") if observed else None

    def report_failures(self) -> None:
        run = self.runner.optimised
        if run.observed and (failure := run.observed["failure"]):
            # If some ops block XLA, they are why our XLA wrapper could not be built.
            self.rejection(Event.UNCOMPARED_ERROR if self.blockers else Event.OWN_ERROR, failure)
        for failure in run.observed["compile_failures"].values() if run.observed else ():
            self.rejection(Event.UNCOMPARED_ERROR, failure)
        self.errors()
        if set(self.executor.completed) - set(results_of(run)) and not run.finished:
            self.crash()

    def errors(self) -> None:
        """Reports the trials that raised an error, with one piece of evidence for each faulty pass."""
        results = results_of(self.runner.optimised)
        failing = {n: r["failure"] for n, r in results.items() if r["failure"]}
        for number in [number for number in failing if number not in self.executor.completed]:
            self.rejection(Event.UNCOMPARED_ERROR, failing.pop(number))
        for _ in range(MAX_CAUSES):
            if not failing:
                return
            number, failure = next(iter(failing.items()))
            evidence = self.rejection(self._kind_of(failure, number), failure, number)
            is_an_optimised_error = evidence.event is Event.OPTIMISED_ERROR
            if is_an_optimised_error:
                evidence.basis = Basis.VERIFIED
            if self.blockers:
                return
            if is_an_optimised_error and (fixed := self._bisect(evidence, failure, number)):
                failing = {n: other for n, other in failing.items() if n not in fixed}
            else:
                failing = {n: f for n, f in failing.items() if _kind(f) != _kind(failure)}

    def _bisect(self, evidence: Evidence, failure: Failure, trial: int) -> frozenset[int]:
        """Names the pass behind a trial's error, and returns the trials that complete without it."""
        faulty = find_faulty_pass(
            self.comparison,
            partial(_completes, trial=trial),
            self.known_pass,
            in_nested_passes=failure["code"] == "INTERNAL",
        )
        if not faulty:
            return frozenset()
        attribute_failure(
            self.comparison, evidence, faulty, "makes the graph fail", self.executor.completed
        )
        self._try_fusible_clusters(evidence, faulty, trial)
        return self.comparison.rerun_without(faulty.disabled).completed

    def _try_fusible_clusters(self, evidence: Evidence, faulty: FaultyPass, trial: int) -> None:
        """Offers fusible clusters in place of no XLA, as they leave out variables made on first use."""
        setting = self.runner.setting
        lazy = any(variable["lazy"] for variable in self.executor.program["setup"]["variables"])
        is_xla = faulty.name.partition("/")[0] == switches.XLA
        if not (lazy and is_xla and setting["xla"] == "auto-cluster"):
            return
        rerun = self.runner.rerun_under(switches.only_fusible(setting))
        if self.comparison.is_right_in(rerun, [trial]):
            tried = f"With only fusible ops clustered, this graph {RAN_CORRECTLY}."
            evidence.workaround = f"{tried}\n\n{switches.ONLY_FUSIBLE}\n\n{evidence.workaround}"

    def _kind_of(self, failure: Failure, trial: int) -> Event:
        wrapped = self.runner.is_forced and not self.executor.target(trial)["marked"]
        # Outside XLA, the gradient of a cond carries its values in Optionals.
        in_gradient = (
            all(site["op"].startswith("Optional") for site in self.blockers)
            if self.blockers
            else LOOP_GRADIENT.search(failure["node"])
        )
        if wrapped and in_gradient and not self.context.is_traced_for_xla:
            return Event.NOT_TRACED_FOR_XLA
        return Event.OPTIMISED_ERROR

    def rejection(self, event: Event, failure: Failure, trial: int | None = None) -> Evidence:
        """Adds evidence for one error that TensorFlow raised, with the ops that block XLA if any do."""
        preface = ""
        if trial is not None and failure["phase"] == "compile":
            preface = "The graph runs unoptimised, but does not compile in this mode:"
        elif trial is not None:
            where = self.executor.trials[trial]
            preface = f"'{where['target']}' runs unoptimised{describe_trial(where)}, but not in this mode:"
        evidence = self.context.add_failure(event, failure, preface)
        if self.blockers and evidence.event in (Event.OPTIMISED_ERROR, Event.UNCOMPARED_ERROR):
            _name_blockers(evidence, self.blockers)
            self.context.evidence += _further_blockers(evidence, self.blockers)
            evidence.workaround = _how_to_split(self.compilable) if self.compilable else ""
        return evidence

    def crash(self) -> None:
        """Reports an optimised run whose process ended early, with the faulty pass if it crashed."""
        what = "The unoptimised graph ran, but the optimised run"
        evidence = self.context.add_stop(self.runner.optimised, what, Event.OPTIMISED_CRASH)
        # Version 1 fingerprints hash the wording that was released.
        evidence.gist = evidence.message.replace("The unoptimised graph", "The baseline", 1)
        if evidence.event is Event.OPTIMISED_CRASH:
            evidence.basis = Basis.VERIFIED
            if faulty := find_faulty_pass(self.comparison, _finishes, self.known_pass):
                attribute_failure(
                    self.comparison,
                    evidence,
                    faulty,
                    "crashes the process",
                    self.executor.completed,
                    otherwise="did not crash here",
                )


def _kind(failure: Failure) -> tuple[str, str]:
    """Returns what the errors of one cause have in common in every trial, unlike their sizes."""
    return failure["code"], failure["op"]


def _completes(rerun: Measurement, trial: int) -> bool:
    return trial in rerun.completed


def _finishes(rerun: Measurement) -> bool:
    return rerun.outcome.finished


def _name_blockers(evidence: Evidence, blockers: list[Site]) -> None:
    by_op = _by_op(blockers)
    lines = [_describe_blocker(op, sites) for op, sites in by_op.items()]
    evidence.message = "\n".join(["These ops block forced XLA:", *lines, "", evidence.message])
    evidence.headline = f"XLA cannot compile {phrases.listing(by_op, 3)}"
    evidence.op = evidence.op if evidence.op in by_op else min(by_op)
    evidence.gist, evidence.identity, evidence.is_placed = BLOCKING_OPS, [], False
    evidence.nodes = [site["node"] for site in blockers]


def _how_to_split(part: CompilablePart) -> str:
    layers = part["layers"]
    named = phrases.listing(layers) if len(layers) < 5 else f"{layers[0]} to {layers[-1]}"
    return (
        f"The largest part that can stay compiled is {named}, with {part['nodes']:,} of the "
        f"{part['of_nodes']:,} ops. Give it a tf.function(jit_compile=True) of its own, and call that "
        "from a plain tf.function."
    )


def _further_blockers(first: Evidence, blockers: list[Site]) -> list[Evidence]:
    """Returns evidence for each other op, so that the gate sees one being added or removed."""
    return [
        replace(
            first,
            message=f"These ops block forced XLA too:\n{_describe_blocker(op, sites)}",
            matched_text=BLOCKING_OPS,
            headline=f"XLA cannot compile {op}",
            op=op,
            nodes=[site["node"] for site in sites],
            passes=[],
        )
        for op, sites in _by_op(blockers).items()
        if op != first.op
    ]


def _by_op(blockers: list[Site]) -> dict[str, list[Site]]:
    by_op: dict[str, list[Site]] = {}
    for site in sorted(blockers, key=lambda site: site["op"]):
        by_op.setdefault(site["op"], []).append(site)
    return by_op


def _describe_blocker(op: str, sites: list[Site]) -> str:
    return f"{op}: {sites[0]['detail']} ({phrases.listing((site['node'] for site in sites), 3)})"
