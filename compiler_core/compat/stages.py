"""The stages' entry points and helpers as version 0.1.0 had them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from compiler_core.engines.protocol import Program
from compiler_core.intake import Staged
from compiler_core.intake.modules import ModuleFile
from compiler_core.rules.execution import CheckEvent
from compiler_core.sandbox import Engine, Job, Outcome, speculation
from compiler_core.stages import backends, hlo
from compiler_core.stages.context import CheckContext, StagedModel
from compiler_core.stages.hlo.scheduler import ModuleScheduler
from compiler_core.stages.tf import execute, runs
from compiler_core.stages.tf.compile import Compilation
from compiler_core.stages.tf.executor import GraphExecutor

T = TypeVar("T")

# These were members of `Event`. A staticmethod is the descriptor that gives a value as it is.
DEVICES_DIFFER = staticmethod(CheckEvent.DEVICES_DIFFER)  # type: ignore[arg-type, var-annotated]
NOTHING_TO_COMPARE = staticmethod(CheckEvent.NOTHING_TO_COMPARE)  # type: ignore[arg-type, var-annotated]
DIFFERENCE_IN_THE_NOISE = staticmethod(CheckEvent.ROUNDING_NOISE)  # type: ignore[arg-type, var-annotated]

is_a_module = property(lambda test: test.backend is backends.XLA)


@dataclass
class Study(CheckContext):
    suspect: str | None = None


def known_pass_of(study: CheckContext) -> str | None:
    return study.suspect if isinstance(study, Study) else None


def make_runs(study: CheckContext, program: Program, folder: str) -> runs.InitialRuns:
    return runs.make(study, program, folder, record=known_pass_of(study) is None)


def execute_graph(
    study: CheckContext, runs: runs.InitialRuns, compilation: Compilation
) -> set[int]:
    return execute.run(study, runs, compilation, known_pass_of(study)).differing


def ahead(self: GraphExecutor, lane: Job) -> GraphExecutor:
    return replace(self, job=lane)


def check_modules(study: CheckContext, upload: Staged, values: str, tensorflow: Engine) -> None:
    hlo.check(study, StagedModel(upload, values, tensorflow))


class Turns(ModuleScheduler):
    def __init__(
        self, study: CheckContext, sources: list[ModuleFile], values: str, tensorflow: Engine
    ) -> None:
        check = partial(hlo.check_module, values=values, alone=len(sources) == 1)
        super().__init__(study, sources, tensorflow, check)

    take = ModuleScheduler.run


@contextmanager
def beside(job: Job, work: Callable[[Job], None], seconds: float) -> Iterator[Callable[[], Any]]:
    with speculation.speculate(job, work, seconds) as started:
        yield started.result


class HeadStart(Generic[T]):
    def __init__(self, job: Job, task: str, returns: type[T]) -> None:
        self._job, self._task, self._returns = job, task, returns
        self._finish: speculation.Finish[T] | None = None

    @contextmanager
    def begun(self, arguments: Mapping[str, object]) -> Iterator[None]:
        with speculation.prefetch(self._job, self._task, arguments, self._returns) as self._finish:
            yield

    def finish(self, rest: Mapping[str, object], seconds: float) -> Outcome[T] | None:
        return self._finish(rest, seconds) if self._finish else None
