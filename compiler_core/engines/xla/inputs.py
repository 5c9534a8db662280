"""Generates values for a module's parameters.

Every child makes the same values for the same case.
"""

from __future__ import annotations

import math
from typing import Any

import ml_dtypes
import numpy as np

from .. import perturbation
from ..distance import is_inexact
from ..hlo.analysis.input_constraints import Constraint
from ..hlo_protocol import FIRST_STYLE, Case, Value
from ..protocol import Fed
from . import arrays
from .prepared import Prepared

# Larger inputs repeat a block. Its length is prime, so that no row repeats another.
BLOCK = 1_000_003
INTEGERS = {"mixed": (0, 8), "two classes": (0, 2), "positive": (1, 2)}
POSITIVE_EVERY = {"half positive": 2, "one positive": BLOCK}
ULPS = {"float8": 2**-3, "bfloat16": 2**-8, "float16": 2**-11, "float32": 2**-24, "float64": 2**-53}


def at_the_bounds(prepared: Prepared) -> Case:
    """Returns the default case, in which every size equals its bound."""
    sizes = [size for p in prepared.parameters for size, d in zip(p["sizes"], p["dynamic"]) if d]
    return Case(style=FIRST_STYLE, sizes=sizes, size_values=dict(prepared.size_parameters))


def make(prepared: Prepared, case: Case) -> tuple[list[Any], list[Fed]]:
    """Returns a value for each parameter, sized at its bounds, and a description of each."""
    # Generated indices must not point into the padding, or the test would cause its own failure.
    shrunk = [*zip(case["sizes"], at_the_bounds(prepared)["sizes"])]
    shrunk += [(size, prepared.size_parameters[name]) for name, size in case["size_values"].items()]
    index_limit = min((max(size, 1) for size, bound in shrunk if size < bound), default=0)
    values, fed = [], []
    for number, (parameter, constraint, user_value) in enumerate(
        zip(prepared.parameters, prepared.constraints, prepared.user_values())
    ):
        name, sizes = parameter["name"], _sizes(parameter)
        origin: Any = "generated"
        if name in case["size_values"]:
            size = case["size_values"][name]
            value, how = (
                np.full(sizes, size, arrays.dtype_of(parameter["dtype"])),
                f"the size {size}",
            )
        elif user_value is not None:
            value, how, origin = _to_bounds(user_value, sizes), "", "given values"
        elif constraint.identity and math.prod(sizes) == 1:
            value, how = _identity(parameter, constraint.identity), "the identity of its reduction"
        else:
            places = min(constraint.below, index_limit or constraint.below) - max(
                constraint.window - 1, 0
            )
            limited = constraint._replace(below=max(places, 1)) if constraint.below else constraint
            value, how = _generated(parameter, limited, case["style"], number)
        values.append(value)
        fed.append(Fed(name=name, dtype=value.dtype.name, shape=sizes, origin=origin, values=how))
    return values, fed


def with_lowest_indices(prepared: Prepared, case: Case, values: list[Any]) -> list[Any] | None:
    """Returns the values with every index set to 0, which is in range for any size above 0.

    Returns None if no parameter is an index, or if the user provided every value and no size was
    chosen.
    """
    all_from_user = not case["sizes"] and len(prepared.survey["given"]) == len(values)
    indices = [
        bool(constraint.below) and parameter["name"] not in case["size_values"]
        for parameter, constraint in zip(prepared.parameters, prepared.constraints)
    ]
    if all_from_user or not any(indices):
        return None
    return [np.zeros_like(value) if is_index else value for value, is_index in zip(values, indices)]


def perturbed(value: Any, ulps: int, precision: str, seed: int) -> Any:
    """Moves each element up or down by `ulps` units in the last place.

    The unit is that of `precision` or of the value's own type, whichever is coarser.
    """
    if not ulps or not is_inexact(value) or not value.size:
        return value
    step = ulps * max(2 * ULPS[precision], float(ml_dtypes.finfo(value.dtype).eps))
    return perturbation.scaled(value, max(-0.5, min(step, 0.5)), np.random.default_rng(seed))


def _sizes(parameter: Value) -> list[int]:
    return [0] if parameter["dtype"] == "token" else parameter["sizes"]


def _identity(parameter: Value, which: str) -> Any:
    zero = np.zeros(parameter["sizes"], arrays.dtype_of(parameter["dtype"]))
    if zero.dtype == np.bool_:
        return np.full_like(zero, which not in ("zero", "lowest"))
    limits: Any = (ml_dtypes.finfo if is_inexact(zero) else ml_dtypes.iinfo)(zero.dtype)
    ones = -1 if limits.min < 0 else limits.max
    return np.full_like(
        zero, {"zero": 0, "one": 1, "ones": ones, "lowest": limits.min}.get(which, limits.max)
    )


def _to_bounds(user_value: Any, sizes: list[int]) -> Any:
    """Pads a value from the user to the parameter's bounds, by repeating its data."""
    missing = [(0, bound - size) for size, bound in zip(user_value.shape, sizes)]
    return user_value if list(user_value.shape) == sizes else np.pad(user_value, missing, "wrap")


def _generated(parameter: Value, constraint: Constraint, style: str, seed: int) -> tuple[Any, str]:
    sizes, dtype = _sizes(parameter), arrays.dtype_of(parameter["dtype"])
    total = math.prod(sizes)
    rng, count = np.random.default_rng(seed), min(total, BLOCK)
    block: Any
    if is_inexact(np.zeros(0, dtype)):
        # A scalar is more often a rate or a scale than data, and e8m0 has no sign.
        unsigned = constraint.positive or not sizes or "e8m0" in dtype.name
        low, high = _range(constraint, "positive" if unsigned else style)
        block = rng.uniform(low, high, count)
        block = block + 1j * rng.uniform(low, high, count) if dtype.kind == "c" else block
        how = f"uniform in [{low:.2g}, {high:.2g}]"
        if constraint.definite and len(sizes) > 1 and sizes[-1] == sizes[-2]:
            matrices = np.resize(block, sizes)
            matrices = (matrices + matrices.swapaxes(-1, -2).conj()) / 2 + 2 * sizes[-1] * np.eye(
                sizes[-1]
            )
            return matrices.astype(dtype), "positive definite"
    else:
        most = 2 if dtype == np.bool_ else int(ml_dtypes.iinfo(dtype).max) + 1
        if constraint.distinct and total <= most:
            step = max(1, constraint.below // max(total, 1))
            step = step if step * total <= most else 1
            return (np.arange(total) * step).astype(dtype).reshape(sizes), "ascending and distinct"
        lowest, end = (0, constraint.below) if constraint.below else INTEGERS.get(style, (0, 1))
        lowest, end = min(lowest, most - 1), min(end, most)
        block, how = rng.integers(lowest, end, count), f"from {lowest} to {end - 1}"
        if constraint.ascending:
            ordered = np.sort(np.resize(block, total))
            return ordered.astype(dtype).reshape(sizes), f"{how}, ascending"
    if style in POSITIVE_EVERY and not constraint.below:
        chosen = block[:: POSITIVE_EVERY[style]]
        chosen[:] = np.where(chosen == 0, 1, np.abs(chosen))
    return np.resize(block.astype(dtype), sizes), how


def _range(constraint: Constraint, style: str) -> tuple[float, float]:
    signed = style in ("mixed", "two classes")
    if constraint.fan_in and not constraint.positive:
        # The weights get unit gain, so that a deep model neither overflows nor decays to zero.
        limit = math.sqrt(3 / constraint.fan_in)
        if style == "positive":
            return 0, 2 / constraint.fan_in
        return (-limit, limit if signed else -limit / 10)
    if style == "positive":
        return (0.5, 1.5) if constraint.positive else (0.1, 0.9)
    return (-1, 1) if signed else (-0.9, -0.1)
