"""Task "pad": runs a bounded module at several sizes, and compares it with a static build.

The padding is filled with poison values, so that any leak into the results shows.
"""

from __future__ import annotations

import contextlib
import re
from typing import Any, NamedTuple

import numpy as np

from .. import distance
from ..child import Call
from ..hlo.ir.dimensions import ImpossibleSizes, NoStaticBuild
from ..hlo.ir.module import Module
from ..hlo.transforms import perturb, poison, wrapper
from ..hlo.transforms.static_build import StaticBuild
from ..hlo_protocol import Case, Padding, SizeRun
from ..protocol import Distance
from . import arrays, bounded, inputs, jaxlib_api, size_cases
from .prepared import Prepared

PERTURBATION_ULPS = (16, -16)
# These errors are below every tolerance, so they need no measurement of the rounding noise.
NEGLIGIBLE = {"float32": 1e-6, "complex64": 1e-6, "float16": 1e-6, "bfloat16": 1e-6}
MAX_COMPUTED_SIZES = 32


def run(call: Call) -> Padding:
    return _Padder(call).run()


class _Static(NamedTuple):
    build: StaticBuild
    inputs: list[Any]
    results: list[Any]


class _Padder:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.prepared = Prepared(call.job / call.arguments["module"])
        self.survey = self.prepared.survey
        self.module = self.prepared.module()
        self.client = jaxlib_api.start(call.arguments["device"])
        # The executable that also poisons the padding which the module creates.
        self.poisoned: Any = None
        self.observed = Padding(problem=None, runs=[])

    def run(self) -> Padding:
        cases = size_cases.plan(self.prepared, self.module)
        self.call.checkpoint(self.observed)
        try:
            executable = self._compile(wrapper.wrapped(self.module))
        except jaxlib_api.REJECTIONS as error:
            self.observed["problem"] = jaxlib_api.problem(error)
            return self.observed
        with contextlib.suppress(*jaxlib_api.REJECTIONS):
            poisoned = poison.with_poisoned_padding(self.module)
            self.poisoned = poisoned and self._compile(wrapper.wrapped(poisoned))
        for label, case in cases:
            self._try(executable, label, case)
        return self.observed

    def _try(self, executable: Any, label: str, case: Case) -> None:
        """Runs one case through the static build and the bounded module, and records the outcome."""
        tried = SizeRun(
            case=case,
            label=label,
            phase="static",
            impossible="",
            no_static_build="",
            several_answers=False,
            computed_sizes=[],
            was_poisoned=False,
            untested="",
            problem=None,
            shapes=[],
            static_shapes=[],
            leaks=[],
            poisons=[],
            distances=[],
            noise=[],
        )
        self.observed["runs"].append(tried)
        self.call.checkpoint(self.observed)
        values = inputs.make(self.prepared, case)[0]
        static = None
        try:
            static = self._static_results(tried, values)
        except ImpossibleSizes as reason:
            tried["impossible"], tried["phase"] = str(reason), "done"
            return
        except NoStaticBuild as reason:
            tried["no_static_build"] = str(reason)
        except jaxlib_api.REJECTIONS as error:
            said = re.sub(r"^.*(loc\(.*?\)|error): ", "", str(error).strip().partition("\n")[0])
            tried["no_static_build"] = f"XLA rejects it ({said[:200]})"
        tried["phase"] = "bounded"
        self.call.checkpoint(self.observed)
        try:
            self._bounded_results(executable, tried, values, static)
        except jaxlib_api.REJECTIONS as error:
            tried["problem"] = jaxlib_api.problem(error)
        tried["phase"] = "done"

    def _static_results(self, tried: SizeRun, values: list[Any]) -> _Static:
        sizes = tried["case"]["sizes"]
        cut = [
            v[region]
            for v, region in zip(values, bounded.regions(self.survey["parameters"], sizes))
        ]
        evaluated = tried["computed_sizes"]

        def evaluate(module: Module) -> int:
            if len(evaluated) == MAX_COMPUTED_SIZES:
                raise NoStaticBuild(f"it computes more than {MAX_COMPUTED_SIZES} sizes")
            evaluated.append(int(jaxlib_api.execute(self._compile(module), cut)[0]))
            return evaluated[-1]

        build = StaticBuild(self.module, sizes, evaluate)
        results = jaxlib_api.execute(self._compile(build.module), cut)
        tried["several_answers"] = build.exposes_padding or build.clamps_indices
        tried["static_shapes"] = [list(result.shape) for result in results]
        return _Static(build, cut, results)

    def _bounded_results(
        self, executable: Any, tried: SizeRun, values: list[Any], static: _Static | None
    ) -> None:
        sizes = tried["case"]["sizes"]
        plain, tried["shapes"] = bounded.execute(executable, self.survey, values, sizes)
        # A module that turns its own padding back into data may rely on what the padding held.
        is_sure = static and not static.build.exposes_padding and self.poisoned
        tried["was_poisoned"] = bool(sizes or is_sure)
        for kind, leak in self._leaks(self.poisoned if is_sure else executable, tried, values):
            tried["leaks"].append(leak)
            tried["poisons"].append(kind)
        if static:
            self._compare(tried, static, plain)
        elif not self.poisoned and not sizes:
            tried["untested"] = "Its padding is out of the poison's reach"
        elif self.poisoned and self._leaks(self.poisoned, tried, values):
            tried["untested"] = "It reads its own padding, which it may be meant to"

    def _leaks(
        self, executable: Any, tried: SizeRun, values: list[Any]
    ) -> list[tuple[str, Distance]]:
        """Returns each result that the poison changes, with the kind of poison.

        A generated index may point past a size, so a leak counts only if it also shows with all
        indices at 0.
        """
        found = self._changed_by_poison(executable, tried, values)
        safer = inputs.with_lowest_indices(self.prepared, tried["case"], values) if found else None
        return self._changed_by_poison(executable, tried, safer) if safer else found

    def _changed_by_poison(
        self, executable: Any, tried: SizeRun, values: list[Any]
    ) -> list[tuple[str, Distance]]:
        def results(kind: int) -> list[Any]:
            fed = [*values, np.int32(kind)] if executable is self.poisoned else values
            return bounded.execute(executable, self.survey, fed, tried["case"]["sizes"], kind)[0]

        first, found = results(0), []
        # A result that differs between two identical runs is random, not a leak.
        ignored = set(self._unequal(first, results(0)))
        for kind in range(1, len(poison.KINDS)):
            for name, leak in self._unequal(first, results(kind)).items():
                if name not in ignored:
                    ignored.add(name)
                    found.append((poison.KINDS[kind], leak))
        return found

    def _compare(self, tried: SizeRun, static: _Static, actual: list[Any]) -> None:
        """Measures the distance from the static build and, unless that is negligible, the rounding noise."""
        shared = [
            (*(slice(min(pair)) for pair in zip(right.shape, got.shape)), ...)
            for right, got in zip(static.results, actual)
        ]
        sides = (
            [a[region] for a, region in zip(side, shared)] for side in (static.results, actual)
        )
        tried["distances"] = found = self._distances(*sides)
        if all(
            d["error"] is not None and d["error"] <= NEGLIGIBLE.get(d["dtype"], 0) for d in found
        ):
            return
        precisions = [result["precision"] for result in self.survey["results"]]
        for ulps in PERTURBATION_ULPS:
            executable = self._compile(perturb.rounded(static.build.module, up=ulps > 0))
            for precision in dict.fromkeys(precisions):
                moved = [
                    inputs.perturbed(v, ulps, precision, seed)
                    for seed, v in enumerate(static.inputs)
                ]
                found = self._distances(static.results, jaxlib_api.execute(executable, moved))
                tried["noise"] += [d for d, own in zip(found, precisions) if own == precision]

    def _unequal(self, first: list[Any], second: list[Any]) -> dict[str, Distance]:
        found = self._distances(first, second)
        return {one["name"]: one for one in found if one["error"] != 0 or one["made_finite"]}

    def _distances(self, expected: list[Any], actual: list[Any]) -> list[Distance]:
        return [
            distance.measure(result["value"]["name"], right, got, arrays.dtype_name)
            for result, right, got in zip(self.survey["results"], expected, actual)
        ]

    def _compile(self, module: Module) -> Any:
        return jaxlib_api.compile_code(
            self.client, jaxlib_api.to_stablehlo(module), jaxlib_api.OPTIMISED
        )
