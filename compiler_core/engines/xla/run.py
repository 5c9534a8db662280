"""Task "run": compile a module in one way, execute it if it fits, and measure its results."""

from __future__ import annotations

import resource
import time
from functools import partial
from typing import Any

import jax

from .. import distance, probe_values, probing, saturation
from ..child import Call
from ..hlo.analysis import logits
from ..hlo_protocol import (
    FIRST_STYLE,
    Case,
    Running,
    Style,
)
from ..protocol import Distance, Failure, Probe, Probing
from ..timing import median_step
from . import arrays, bounded, inputs, jaxlib_api, probes, recorder, several_devices
from .compiling import ModuleCompile, Rejected, asking_xla

OUTPUTS = "outputs"
STYLES_AGAINST_NANS: tuple[Style, ...] = ("two classes", "positive")


def run(call: Call) -> Running:
    executor = ModuleExecutor(call)
    try:
        executor.run()
    except Rejected as rejected:
        if not executor.observed["obstacles"] or recorder.STOPPED not in str(rejected):
            executor.observed["problem"] = jaxlib_api.problem(rejected)
    return executor.observed


def _first_rows(output: Any) -> Any:
    """Returns one block of a large result, since it is then copied in double precision."""
    if output.size <= distance.BLOCK:
        return output
    rows = output.reshape(-1, output.shape[-1])
    return rows[: max(1, distance.BLOCK // rows.shape[1])]


def _restyled(case: Case, style: Style) -> Case:
    restyled = case.copy()
    restyled["style"] = style
    return restyled


class ModuleExecutor(ModuleCompile):
    first_seconds = 0.0

    def run(self) -> None:
        self._reach("device")
        with asking_xla():
            devices = self._start()
        self.observed["device"] = str(devices[0].device_kind)
        executable = self._compile(devices)
        self.call.wait_for_the_rest()
        can_run = not (self.build.get("virtual_gpu") or self.observed["obstacles"])
        if can_run and self._fits(executable) and self.request["execute"]:
            self._reach("run")
            self._execute(executable)
            self.observed["phase"] = "done"

    def _fits(self, executable: Any) -> bool:
        memory = self.observed["memory"]
        assert memory
        # The arguments exist twice, as arrays and as XLA's buffers.
        needed = 2 * memory["argument_bytes"] + memory["output_bytes"]
        held = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        rooms = [
            (
                (needed + memory["temp_bytes"]) * self.device_count,
                self.request["memory_bytes"] - held,
            )
        ]
        if self.build["device"] != "cpu":
            on_device = needed - memory["argument_bytes"] + memory["temp_bytes"]
            limit = (executable.local_devices()[0].memory_stats() or {}).get(
                "bytes_limit", on_device
            )
            rooms = [(needed, rooms[0][1]), (on_device, limit)]
        for wanted, room in rooms:
            if wanted > room:
                self.observed["needed_bytes"], self.observed["room_bytes"] = wanted, max(room, 0)
                return False
        return True

    def _execute(self, executable: Any) -> None:
        case = self.request["case"] or inputs.at_the_bounds(self.prepared)
        if self.request["candidate"] and case["style"] != FIRST_STYLE and not self.is_wrapped:
            self._count_at_first(self._outputs(executable, _restyled(case, FIRST_STYLE)))
        started = time.perf_counter()
        outputs = self._outputs(executable, case)
        self.first_seconds = time.perf_counter() - started
        if self.build["form"] == "plain" and self.survey["bounded"]:
            return  # Only to see if the runtime takes it: a bounded result's tail is garbage.
        if self.request["case"] is None:
            case, outputs = self._better_case(executable, case, outputs)
        self.observed["case"] = case
        self._measure(outputs)
        is_wide = self.build["form"] == "widened"
        if self.request["candidate"] and not (is_wide or self.build.get("logits")):
            self._find_saturated(outputs)
        if self.request["keep"]:
            arrays.write(self.call.folder / OUTPUTS, outputs)
            outputs.clear()
            self._reach("done")
            if not is_wide:
                self._time(executable, case)
        if request := self.request.get("probing"):
            self.call.conclude(self.observed)
            self._probe(executable, case, request)

    def _probe(self, executable: Any, case: Case, request: Probing) -> None:
        """Saves the results of each probe, or measures those that the candidate saved against them."""
        ordinary, roles = inputs.make(self.prepared, case)[0], probes.roles(self.prepared)
        names = [result["value"]["name"] for result in self.survey["results"]]

        def run(probe: Probe) -> dict[str, Any]:
            values = probe_values.applied(probe, ordinary, roles)
            try:
                return dict(zip(names, self._results(executable, case, values)))
            except Rejected as error:
                message = jaxlib_api.problem(error)["message"]
                failure = Failure(phase="run", code="", message=message, node="", op="")
                raise probing.Rejected(failure) from error

        def compare(name: str, outputs: dict[str, Any]) -> list[Distance]:
            saved = self.call.job / self.request["candidate"] / name
            if not self.request["candidate"]:
                arrays.write(self.call.folder / name, list(outputs.values()))
            elif saved.exists():
                pairs = zip(outputs.items(), arrays.read(saved))
                return [distance.measure(*own, theirs, arrays.dtype_name) for own, theirs in pairs]
            return []

        planned = request["probes"]
        if planned is None:
            planned = probe_values.plan(0, ordinary, roles, request["special_values"])
        results = self.observed["probes"] = probing.waiting(planned)
        program = probing.ProbeTarget(
            run, compare, self.observed["step_seconds"] or self.first_seconds
        )
        probing.run(
            results, program, request["seconds"], partial(self.call.conclude, self.observed)
        )

    def _better_case(
        self, executable: Any, case: Case, outputs: list[Any]
    ) -> tuple[Case, list[Any]]:
        """Returns the inputs with the fewest NaNs. Labels past the last class and negatives make them."""
        best, fewest = case, self._count_at_first(outputs)
        for style in STYLES_AGAINST_NANS:
            if not fewest:
                break
            outputs.clear()
            case = _restyled(case, style)
            outputs = self._outputs(executable, case)
            broken = sum(map(distance.count_not_finite, outputs))
            best, fewest = (case, broken) if broken < fewest else (best, fewest)
        if best is not case:
            outputs.clear()
            outputs = self._outputs(executable, best)
        return best, outputs

    def _count_at_first(self, outputs: list[Any]) -> int:
        self.observed["not_finite_at_first"] = [*map(distance.count_not_finite, outputs)]
        return sum(self.observed["not_finite_at_first"])

    def _inputs(self, case: Case) -> list[Any]:
        values, self.observed["fed"] = inputs.make(self.prepared, case)
        ulps, precision = self.request["nudge_ulps"], self.request["nudge_precision"]
        values = probe_values.applied(
            case.get("probe"),
            values,
            probes.roles(self.prepared),
            lambda number, value: inputs.perturbed(value, ulps, precision, number),
        )
        for number, value in enumerate(values):
            if self.build["form"] == "widened" and distance.is_inexact(value):
                values[number] = value.astype(
                    "complex128" if value.dtype.kind == "c" else "float64"
                )
        return values

    def _outputs(self, executable: Any, case: Case) -> list[Any]:
        return self._results(executable, case, self._inputs(case))

    def _results(self, executable: Any, case: Case, values: list[Any]) -> list[Any]:
        with asking_xla():
            if self.is_wrapped:
                return bounded.execute(executable, self.survey, values, case["sizes"])[0]
            if self.devices:
                placed = several_devices.placed(executable, values)
                shards = several_devices.launch(executable, placed)
                return several_devices.joined(executable, shards, self.result_shapes)
            return jaxlib_api.execute(executable, values)

    def _measure(self, outputs: list[Any]) -> None:
        other = self.request["reference"] or self.request["candidate"]
        if not other:
            return
        saved = arrays.read(self.call.job / other / OUTPUTS)
        for result, own, theirs in zip(self.survey["results"], outputs, saved):
            mine = own.astype(theirs.dtype) if self.build["form"] == "widened" else own
            pair = (theirs, mine) if self.request["reference"] else (mine, theirs)
            name = result["value"]["name"]
            self.observed["distances"].append(distance.measure(name, *pair, arrays.dtype_name))

    def _find_saturated(self, outputs: list[Any]) -> None:
        behind = logits.of_results(self._module())
        for result, found, output in zip(self.survey["results"], behind, outputs):
            if found and saturation.is_saturated(found.saturating_op, _first_rows(output)):
                self.observed["saturated"].append(result["value"]["name"])

    def _time(self, executable: Any, case: Case) -> None:
        if self.is_wrapped:
            return
        values = self._inputs(case)
        place = several_devices.placed if self.devices else jaxlib_api.placed
        launch = partial(several_devices.launch, executable) if self.devices else executable.execute

        def timed_step() -> float:
            # Placed anew each time, because a module may consume its arguments.
            placed = jax.block_until_ready(place(executable, values))
            started = time.perf_counter()
            jax.block_until_ready(launch(placed))
            return time.perf_counter() - started

        self.observed["step_seconds"] = median_step(timed_step)
