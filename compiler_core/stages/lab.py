"""Run a prepared program: once unoptimised, then under any setting, against that baseline."""

from dataclasses import dataclass, replace
from typing import Literal

from compiler_core.engines.protocol import (
    Baseline,
    ExecuteRequest,
    Execution,
    Program,
    Setting,
    Target,
    Trial,
    Variant,
)
from compiler_core.report import Mode
from compiler_core.sandbox import Job, Outcome

Run = Outcome[Execution]
Recording = Literal["nothing", "log", "snapshots"]

AS_IT_IS = Variant(fixed_random=False, logits=False, without_tf32=False)
# If the baseline never ends, the rest of the time still records the compilation.
BASELINE_SHARE = 0.5


def setting_for(mode: Mode) -> Setting:
    xla: dict[Mode, Literal["marked", "auto-cluster", "jit"]] = {
        Mode.GRAPPLER: "marked",
        Mode.AUTO_CLUSTER: "auto-cluster",
        Mode.JIT: "jit",
    }
    return Setting(
        xla=xla[mode],
        lazy_clusters=False,
        rewrite_options={},
        graph_optimizer=True,
        disabled_hlo_passes=[],
    )


@dataclass
class Lab:
    job: Job
    program: Program
    program_folder: str
    baseline: Outcome[Baseline]
    on_a_gpu: bool = False

    @classmethod
    def open(cls, job: Job, program: Program, folder: str, on_a_gpu: bool = False) -> "Lab":
        seconds = job.seconds_left * BASELINE_SHARE
        baseline = job.call("baseline", {"program": folder}, Baseline, seconds, gpu=on_a_gpu)
        return cls(job, program, folder, baseline, on_a_gpu)

    def on_the_cpu(self) -> "Lab":
        """With the same inputs and variables."""
        return replace(self, on_a_gpu=False)

    @property
    def trials(self) -> list[Trial]:
        return self.baseline.observed["trials"] if self.baseline.observed else []

    @property
    def completed(self) -> list[int]:
        """The trials for which the baseline has outputs."""
        return [number for number, trial in enumerate(self.trials) if trial["ran"]]

    def target(self, trial: int) -> Target:
        name = self.trials[trial]["target"]
        return next(target for target in self.program["targets"] if target["name"] == name)

    def run(
        self,
        setting: Setting,
        *,
        reference: str,
        trials: list[int],
        variant: Variant = AS_IT_IS,
        nudge_ulps: int = 0,
        defined: bool = False,
        record: Recording = "nothing",
        seconds: float | None = None,
    ) -> Run:
        request = ExecuteRequest(
            program=self.program_folder,
            baseline=self.baseline.folder.name,
            reference=reference,
            trials=trials,
            setting=setting,
            variant=variant,
            nudge_ulps=nudge_ulps,
            defined=defined,
            record=record,
        )
        return self.job.call("execute", request, Execution, seconds, gpu=self.on_a_gpu)
