"""The comparison and pass search that version 0.1.0 had for modules, on top of the differential tester."""

from collections.abc import Callable
from dataclasses import dataclass, field

from compiler_core.engines.hlo_protocol import Build, Case, Result
from compiler_core.engines.protocol import Distance
from compiler_core.evidence import Evidence
from compiler_core.report import OutputCheck, PassOutcome
from compiler_core.stages.differential import bisect, compare, tolerance
from compiler_core.stages.differential.classify import classify
from compiler_core.stages.differential.runner import (
    RAN_CORRECTLY,
    UNEDITED,
    Explanation,
    Key,
    NotRun,
)
from compiler_core.stages.hlo import other_inputs
from compiler_core.stages.hlo.runner import TRIAL, ModuleRunner, measurement, output_of
from compiler_core.stages.hlo.unit import CompilationUnit, ModuleRun


def distances(run: ModuleRun) -> dict[str, Distance]:
    return {key.name: found for key, found in measurement(run).distances.items()}


def tolerance_of(result: Result, device: str, without_tf32: bool = False) -> float:
    # The result's precision is no finer than its own type, so any inexact type will do here.
    dtype = "float64" if result["value"]["dtype"][0] in "fbc" else "int32"
    output, on_a_gpu = output_of(result), device == "gpu"
    return tolerance.allowed(output, dtype, on_a_gpu=on_a_gpu, without_tf32=without_tf32)


@dataclass
class Comparison:
    subject: CompilationUnit
    case: Case
    build: Build
    reference: ModuleRun
    shape_only: dict[str, str] = field(default_factory=dict)
    noise: dict[str, float] = field(default_factory=dict)
    unsettled: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.results = self.runner().results
        self._lost_nans: set[Key] = set()

    @property
    def is_across_devices(self) -> bool:
        return self.build["device"] != self.subject.device

    def runner(self) -> ModuleRunner:
        variant = UNEDITED | {"without_tf32": self.build["without_tf32"]}
        return ModuleRunner(
            self.subject, [], self.case, self.reference, variant, None, self.is_across_devices
        )

    def live(self) -> compare.Comparison:
        return compare.Comparison(
            self.runner(),
            {Key(TRIAL, False, name): noise for name, noise in self.noise.items()},
            {Key(TRIAL, False, name): why for name, why in self.shape_only.items()},
            {Key(TRIAL, False, name): Explanation(why) for name, why in self.unsettled.items()},
            self._lost_nans,
        )

    def update_from(self, live: compare.Comparison) -> "Comparison":
        runner = live.runner
        assert isinstance(runner, ModuleRunner)
        assert runner.case
        assert runner.reference
        self.case, self.reference = runner.case, runner.reference
        self.build, self._lost_nans = runner.reference_build(), live.lost_nans
        self.noise = {key.name: noise for key, noise in live.noise.items()}
        self.shape_only = {key.name: why for key, why in live.shape_only.items()}
        self.unsettled = {key.name: why.text for key, why in live.undecided.items()}
        return self

    def tolerance(self, name: str) -> float:
        return tolerance_of(self.results[name], self.subject.device, self.build["without_tf32"])

    def differing(self, run: ModuleRun | None = None) -> dict[str, Distance]:
        wrong = self.live().wrong(measurement(run or self.reference).distances)
        return {key.name: found for key, found in wrong.items()}

    def settle(self) -> None:
        self.update_from(classify(self.runner()))

    def checks(self, kind: str) -> list[OutputCheck]:
        rows = list(self.live().output_checks().values())
        for row in rows:
            row.kind = kind
        return rows


def _comparison_of(runner: ModuleRunner, live: compare.Comparison) -> Comparison:
    assert runner.case
    assert runner.reference
    blank = Comparison(runner.unit, runner.case, runner.reference_build(), runner.reference)
    return blank.update_from(live)


def _classified(made: ModuleRunner | NotRun) -> Comparison | ModuleRun:
    if isinstance(made, NotRun):
        assert made.failed
        return made.failed
    return _comparison_of(made, classify(made))


def on_its_device(
    subject: CompilationUnit, case: Case, optimised: ModuleRun
) -> Comparison | ModuleRun:
    return _classified(ModuleRunner(subject, [], case).with_reference_for(optimised))


def without_tf32(subject: CompilationUnit, case: Case, device: str) -> Comparison | ModuleRun:
    runner = ModuleRunner(subject, [], case, is_across_devices=device != subject.device)
    keys = {Key(TRIAL, False, name) for name in runner.results}
    return _classified(runner.with_variant(UNEDITED | {"without_tf32": True}, keys))


def on_the_first_inputs(
    optimised: ModuleRun, made: Comparison
) -> tuple[ModuleRun, Comparison] | None:
    runner, live = made.runner(), made.live()
    again = other_inputs.on_the_inputs_given_up(runner, optimised, live)
    made.update_from(live)
    return (again[1], _comparison_of(runner, again[0])) if again else None


def blame(
    subject: CompilationUnit,
    passes: list[PassOutcome],
    cures: Callable[[Build], bool | None],
    evidence: Evidence,
) -> None:
    runner = ModuleRunner(subject, passes, None)
    job = subject.context.job
    if faulty := bisect.find(job, runner.passes(), lambda names: cures(runner.build(names))):
        runner.attribute(evidence, faulty, "", RAN_CORRECTLY)
