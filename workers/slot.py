"""Manages one worker's device and engines, and decides whether it is ready for a run."""

import logging
import os
import platform
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.conf import settings

from app import workspace
from app.operations import worker_registry
from app.operations.models import Worker
from app.runs.models import Run
from compiler_core import known_cases
from compiler_core.sandbox import Engine, gpus, toolchains, usage
from compiler_core.sandbox.gpus import Gpu
from workers.retry import retry_on_db_outage

Role = Worker.Role

POLL_SECONDS = 1
FIRST_RECHECK_SECONDS, LAST_RECHECK_SECONDS = 60, 3600
ENGINES = ("tensorflow", "xla")
UNCHECKED = "Its GPU is being checked."

logger = logging.getLogger(__name__)


class NeedsAnEngine(Exception):
    """An upload in the log queue turned out to be a graph or a module."""


class NoEngine(Engine):
    """The engine for runs in the log queue. It raises NeedsAnEngine on first use."""

    def sibling(self, name: str) -> Engine:
        raise NeedsAnEngine


@dataclass
class Slot:
    """The capacity for one run at a time.

    `problem` says why it takes no runs, and is empty when it is ready.
    """

    role: Worker.Role = Role.CPU
    gpu: Gpu | None = None
    other_toolchains: dict[str, toolchains.Entry] = field(default_factory=dict)
    id: uuid.UUID = field(default_factory=uuid.uuid4)
    has_gpu_compiler: bool = field(default_factory=gpus.has_the_compiler)

    def __post_init__(self) -> None:
        self.problem = self._device_problem = UNCHECKED if self.gpu else ""
        self._versions: dict[str, str] = {}
        settings.JOB_DIR.mkdir(parents=True, exist_ok=True)
        self._recheck_at, self._recheck_seconds = 0.0, FIRST_RECHECK_SECONDS

    @property
    def queues(self) -> tuple[Run.Queue, ...]:
        return worker_registry.queues_of(self.role, self.has_gpu_compiler)

    @cached_property
    def engine(self) -> Engine:
        """The default toolchain's engine, which stays warm between runs."""
        return Engine(
            allow_unconfined=settings.ALLOW_UNCONFINED,
            workspace=workspace.claim(settings.JOB_DIR),
            gpu_id=self.gpu.id if self.gpu else None,
        )

    @contextmanager
    def engine_for(self, run: Run) -> Iterator[Engine]:
        """Yields the engine for the run's toolchain.

        Only the default toolchain is kept warm. A run from the log queue gets NoEngine, whatever
        the slot's role.
        """
        warm = self.engine
        if run.queue == Run.Queue.LOGS:
            yield NoEngine(workspace=warm.workspace)
        elif run.toolchain == toolchains.DEFAULT:
            yield warm
        else:
            toolchain = toolchains.find(run.toolchain)
            with Engine(
                toolchain=toolchain,
                allow_unconfined=warm.allow_unconfined,
                workspace=warm.workspace,
                gpu_id=warm.gpu_id,
            ) as other:
                yield other

    def has_lost_its_gpu(self) -> bool:
        """True if the known cases now fail on the GPU.

        A lost device can show in a run in many ways, so the GPU is tested directly.
        """
        self._device_problem = known_cases.first_problem(self.engine, "gpu")
        self._recheck_at = 0.0
        return bool(self._device_problem)

    def warm_up(self) -> None:
        if self.role == Role.LOGS:
            return
        for name in ENGINES:
            if settings.WARM_ENGINES in ("all", name):
                self.engine.sibling(name).start()

    def close(self) -> None:
        if engine := vars(self).pop("engine", None):
            engine.close()
            workspace.remove(engine.workspace)

    def announce(self) -> None:
        """Refreshes this slot's entry in the worker registry, and removes dead workers' job folders."""
        workspace.remove_abandoned(settings.JOB_DIR)
        worker_registry.announce(self.id, **self._registry_columns())

    def wait_until_ready(self) -> None:
        """Blocks until the disk has space and, for a GPU slot, the GPU is held and passes its check."""
        while True:
            self._set_problem(retry_on_db_outage(self._find_problem))
            if not self.problem:
                return
            time.sleep(POLL_SECONDS)

    def _set_problem(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            logger.warning(
                "The %s worker %s",
                self.role.label,
                f"takes no runs. {problem}" if problem else "takes runs",
            )
            retry_on_db_outage(self.announce)

    def _find_problem(self) -> str:
        if usage.is_disk_full(settings.JOB_DIR):
            return f"The disk that holds {settings.JOB_DIR} is full."
        if self.gpu:
            self.announce()
            if not worker_registry.acquire_gpu(self.id):
                return "Another worker has this GPU."
            if self._device_problem and time.monotonic() >= self._recheck_at:
                self._check_the_gpu()
        return self._device_problem

    def _check_the_gpu(self) -> None:
        self._set_problem(UNCHECKED)
        problem = known_cases.first_problem(self.engine, "gpu")
        self._device_problem = problem and f"Its GPU failed the start-up check. {problem}"
        self._recheck_at = time.monotonic() + self._recheck_seconds
        self._recheck_seconds = min(2 * self._recheck_seconds, LAST_RECHECK_SECONDS)
        if problem:
            self.close()

    def _registry_columns(self) -> dict[str, Any]:
        if engine := vars(self).get("engine"):
            self._versions |= engine.versions_so_far()
        default = {toolchains.DEFAULT: self._versions} if self._versions else {}
        cores = f"{os.cpu_count()} cores, {platform.machine()}" * (self.role == Role.CPU)
        return {
            "role": self.role,
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "device": self.gpu.name if self.gpu else cores,
            "gpu_id": self.gpu.id if self.gpu else "",
            "toolchains": default
            | {name: entry.versions for name, entry in self.other_toolchains.items()},
            "has_gpu_compiler": self.has_gpu_compiler,
            "problem": self.problem,
        }
