"""Runs probes on a program that is already compiled, and exports a probe's inputs.

Values that we made up may hang or crash the program. So the task's own result is final before the first
probe starts, and is saved again with each.
"""

from __future__ import annotations

import faulthandler
import io
import itertools
import math
import time
from pathlib import Path
from typing import Any, Callable, Dict, NamedTuple, Sequence

import numpy as np

from . import candidates, probe_values
from .protocol import Distance, ExportedInputs, Failure, InputRole, Probe, ProbeResult
from .snapshots import Store

Named = Dict[str, Any]

# A probe is taken to hang after this many ordinary steps, plus the seconds.
HANG_STEPS, HANG_SECONDS = 5, 2
# Results with more elements than this in all are compared on an even sample.
MOST_ELEMENTS, LEAST_SAMPLE = 1 << 21, 1 << 10
MOST_EXPORTED_BYTES = 32 << 20
MAX_QUOTED_INPUTS, MAX_QUOTED_VALUES = 3, 6


class Rejected(Exception):
    """The program raised an error on a probe's inputs."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class ProbeTarget(NamedTuple):
    """What an engine does for one probe."""

    run: Callable[[Probe], Named]  # Returns the results, or raises Rejected.
    # Saves the results under a file name, or measures them against the other run's of that name.
    compare: Callable[[str, Named], list[Distance]]
    step_seconds: float


def waiting(probes: Sequence[Probe]) -> list[ProbeResult]:
    return [
        ProbeResult(probe=probe, status="waiting", failure=None, distances=[], is_sampled=False)
        for probe in probes
    ]


def run(
    results: Sequence[ProbeResult],
    program: ProbeTarget,
    seconds: float,
    conclude: Callable[[], None],
) -> None:
    """Fills in the results, for as many as `seconds` allows. `conclude` saves the task's result."""
    deadline, limit = time.monotonic() + seconds, HANG_STEPS * program.step_seconds + HANG_SECONDS
    for number, result in enumerate(results):
        if time.monotonic() + program.step_seconds > deadline:
            result["status"] = "skipped"
            continue
        result["status"] = "started"
        conclude()
        faulthandler.dump_traceback_later(limit, exit=True, file=2)
        try:
            outputs = program.run(result["probe"])
        except Rejected as rejected:
            result["status"], result["failure"] = "failed", rejected.failure
            continue
        finally:
            faulthandler.cancel_dump_traceback_later()
        result["is_sampled"] = sum(array.size for array in outputs.values()) > MOST_ELEMENTS
        kept = _sampled(outputs) if result["is_sampled"] else outputs
        result["distances"], result["status"] = program.compare(f"probe-{number}", kept), "ran"


def _sampled(outputs: Named) -> Named:
    most = max(LEAST_SAMPLE, MOST_ELEMENTS // len(outputs))
    sampled = {}
    for name, array in outputs.items():
        # A stride that shares a factor with a dimension would keep to some of its channels.
        strides = itertools.count(array.size // most + 1)
        stride = next(each for each in strides if math.gcd(each, array.size or 1) == 1)
        sampled[name] = array.reshape(-1)[::stride].copy()
    return sampled


def export(
    folder: Path,
    probe: Probe,
    names: Sequence[str],
    ordinary: Sequence[Any],
    roles: Sequence[InputRole],
) -> ExportedInputs:
    """Stores a probe's inputs as an .npz file that `--inputs` takes, and quotes the values that changed.

    If all of the inputs are too large, the file has only the changed ones.
    """
    inputs = probe_values.applied(probe, ordinary, roles)
    changed = {names[number]: inputs[number] for number in probe["inputs"]}
    numeric = {name: array for name, array in zip(names, inputs) if array.dtype != object}
    fitting = (
        arrays
        for arrays in (numeric, changed)
        if sum(array.nbytes for array in arrays.values()) <= MOST_EXPORTED_BYTES
    )
    kept = next(fitting, None)
    quotes = list(filter(None, (_quote(names[n], inputs[n], ordinary[n]) for n in probe["inputs"])))
    return ExportedInputs(
        quotes=quotes[:MAX_QUOTED_INPUTS],
        changed=len(quotes),
        snapshot=Store(folder).keep(_npz(kept)) if kept else "",
    )


def _npz(arrays: Named) -> bytes:
    content = io.BytesIO()
    candidates.save_arrays(content, arrays)
    return content.getvalue()


def _quote(name: str, array: Any, ordinary: Any) -> str:
    positions = np.flatnonzero(array != ordinary)
    if not positions.size:
        return ""
    values = [str(array.flat[position]) for position in positions[:MAX_QUOTED_VALUES]]
    index = [int(number) for number in np.unravel_index(positions[0], array.shape)]
    if len(positions) == 1:
        return f"{name}{index or ''} = {values[0]}"
    listed = ", ".join(values + ["..."] * (len(positions) > len(values)))
    if len(positions) == array.size:
        return f"{name} = [{listed}]"
    return f"[{listed}] in {len(positions):,} elements of {name}, from {index} on"
