"""Runs probes in a graph's session."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Mapping, Sequence

from ... import probe_values, probing
from ...child import Call
from ...protocol import Distance, Probe, Target, Trial
from ..runtime import failures, tensor_file
from ..runtime.tensor_file import Arrays
from .outputs import between
from .runner import GraphSession


def inputs_of(
    folder: Path,
    number: int,
    trial: Trial,
    probe: Probe | None,
    perturb: Callable[[Arrays], Arrays] = dict,
) -> Arrays:
    """Returns a trial's inputs from the reference run's folder, with the probe's values if there is one."""
    ordinary = tensor_file.read(folder / f"inputs-{number}")
    names = list(ordinary)
    made = probe_values.applied(
        probe,
        list(ordinary.values()),
        trial.get("roles", []),
        lambda position, array: perturb({names[position]: array})[names[position]],
    )
    return dict(zip(names, made))


def program(
    call: Call,
    session: GraphSession,
    ops: Mapping[str, str],
    targets: Mapping[str, Target],
    trials: Sequence[Trial],
    baseline: Path,
    reference: Path | None,
    step_seconds: float,
) -> probing.ProbeTarget:
    """`baseline` holds the trials' inputs. Without a `reference` to compare with, results are saved."""

    def run(probe: Probe) -> Arrays:
        trial = trials[probe["trial"]]
        inputs = inputs_of(baseline, probe["trial"], trial, probe)
        try:
            return session.run(targets[trial["target"]], inputs)
        except failures.REJECTIONS as error:
            raise probing.Rejected(failures.describe(error, "run", call.job, ops)) from error

    def compare(name: str, outputs: Arrays) -> list[Distance]:
        if reference is None:
            tensor_file.write(call.folder / name, outputs)
        elif (reference / name).exists():
            return between(tensor_file.read(reference / name), outputs)
        return []

    return probing.ProbeTarget(run, compare, step_seconds)
