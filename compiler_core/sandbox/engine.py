"""Keep an engine loaded between jobs, and test its sandbox before the first one."""

import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from compiler_core.errors import CannotConfine
from compiler_core.limits import Limits
from compiler_core.sandbox import seccomp
from compiler_core.sandbox.job import Job
from compiler_core.sandbox.parent_process import ParentProcess
from compiler_core.sandbox.toolchain import Toolchain


class Engine:
    """A handle on TensorFlow or XLA, running in a separate process.

    The process starts on first use, and restarts if it has died. `name="none"` loads no engine. GPU
    calls see the device whose UUID is `gpu_id`, or else those in CUDA_VISIBLE_DEVICES.
    """

    def __init__(
        self,
        name: str = "tensorflow",
        *,
        toolchain: Toolchain | None = None,
        allow_unconfined: bool = False,
        workspace: Path | None = None,
        gpu_id: str | None = None,
    ) -> None:
        self.name = name
        self.toolchain = toolchain or Toolchain()
        self.allow_unconfined = allow_unconfined
        self.workspace = workspace
        self.gpu_id = gpu_id
        self._parent: ParentProcess | None = None
        self._starting = threading.Lock()
        self._problem: str | None = None
        # This engine and its siblings, by name. They all share this dict.
        self._family: dict[str, Engine] = {name: self}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for engine in self._family.values():
            engine._stop()

    def sibling(self, name: str) -> "Engine":
        """Returns the same toolchain's engine of that name. Closing one sibling closes them all."""
        if name not in self._family:
            self._family[name] = Engine(
                name,
                toolchain=self.toolchain,
                allow_unconfined=self.allow_unconfined,
                workspace=self.workspace,
                gpu_id=self.gpu_id,
            )
            self._family[name]._family = self._family
        return self._family[name]

    def _stop(self) -> None:
        if self._parent:
            self._parent.close()
        self._parent = self._problem = None

    def start(self) -> ParentProcess:
        """Starts the parent process if needed, and returns it while the engine is still loading."""
        with self._starting:
            if not (self._parent and self._parent.alive):
                self._stop()
                self._parent = ParentProcess(self.toolchain, self.name, self.workspace)
            return self._parent

    def versions(self) -> dict[str, str]:
        return {"name": self.toolchain.name, **self.start().versions()}

    def versions_so_far(self) -> dict[str, str]:
        """Returns the versions of this engine and its siblings, omitting any that is not loaded.

        It never starts an engine or waits for one.
        """
        parents = [engine._parent for engine in list(self._family.values())]
        return {k: v for p in parents if p and p.is_ready for k, v in p.versions().items()}

    def confinement_problem(self) -> str:
        """Returns why calls cannot be sandboxed here, or an empty string if the self-test passed."""
        parent = self.start()
        if self._problem is None:
            parent.versions()
            self._problem = self._self_test(parent)
        return self._problem

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """Creates a temporary folder for a job."""
        with tempfile.TemporaryDirectory(prefix="job-", dir=self.workspace) as folder:
            yield Path(folder).resolve()

    def job(self, folder: Path, limits: Limits, cancelled: Callable[[], bool]) -> Job:
        """Returns a new job. Raises CannotConfine if the sandbox is required and does not work."""
        problem = self.confinement_problem()
        if problem and not self.allow_unconfined:
            raise CannotConfine(
                f"Uploads cannot be confined on this system: {problem}. "
                "Set GRAPHTRIAGE_ALLOW_UNCONFINED=1 only if you trust every upload."
            )
        return Job(self.start(), folder, limits, not problem, cancelled, self.gpu_id)

    def _self_test(self, parent: ParentProcess) -> str:
        """Has a child try to escape the sandbox. Returns the problem, or an empty string."""
        if sys.platform != "linux":
            return "the sandbox needs Linux"
        try:
            seccomp.program()
        except OSError as error:
            return str(error)
        with self.folder() as outside, self.folder() as folder:
            canary = outside / "canary"
            canary.write_text("canary")
            job = Job(parent, folder, Limits(seconds=60), True, lambda: False)
            outcome = job.call("selftest", {"canary": str(canary)}, list[str])
            if not outcome.finished:
                said = outcome.last_words().rpartition("\n")[2].removeprefix("OSError: ")
                return said or f"its self-test ended with {outcome.how_it_died()}"
        return "a test child could " + ", ".join(outcome.observed) if outcome.observed else ""
