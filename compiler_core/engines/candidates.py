"""Storage of reduction candidates, and the other parts that the two engines' reducers share."""

from __future__ import annotations

import hashlib
import runpy
import sys
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from .child import Call
from .reduce_protocol import GRAPH, VALUES, ReproExit

SHOWN_VALUES, SHOWN_CHARACTERS = 8, 200


def save(folder: Path, graph: bytes, values: dict[str, Any]) -> str:
    """Writes a candidate to `folder`, and returns a digest of its graph and its values' names."""
    (folder / GRAPH).write_bytes(graph)
    digest = hashlib.sha256(graph)
    if values:
        save_arrays(folder / VALUES, values)
        digest.update(repr(sorted(values)).encode())
    return digest.hexdigest()


def save_arrays(path: Path | IO[bytes], arrays: dict[str, Any]) -> None:
    """Writes an .npz file, whose bytes depend on the arrays alone.

    `numpy.savez` would fail on an array that is named like one of its parameters.
    """
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, _plain(np.asarray(array)), allow_pickle=False)


def load_values(folder: Path) -> dict[str, Any]:
    if not (folder / VALUES).exists():
        return {}
    with np.load(folder / VALUES) as archive:
        return {name: archive[name] for name in archive.files}


def preview(array: Any) -> str:
    """Returns the array's first few values as text, so that the user can review what is shared."""
    first = ", ".join(map(str, np.asarray(array).ravel()[:SHOWN_VALUES].tolist()))
    more = f", ... ({array.size:,} values)" * (array.size > SHOWN_VALUES)
    return cut_short(first) + str(more)


def cut_short(text: str) -> str:
    """Truncates long text, and appends a note that the omitted part is shared too."""
    hidden = len(text) - SHOWN_CHARACTERS
    return text[:SHOWN_CHARACTERS] + f"... ({hidden:,} more characters, also shared)" * (hidden > 0)


def run_repro(call: Call) -> ReproExit:
    """Runs task "rehearse": executes a bundle's repro script as its recipient would.

    The script is Graphtriage's own text, not code from the upload.
    """
    script = str(call.job / call.arguments["script"])
    sys.argv = [script]
    status = 0
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as ended:
        status = ended.code if isinstance(ended.code, int) else 2
    sys.stdout.flush()
    return ReproExit(status=status)


def _plain(array: Any) -> Any:
    """Converts an array to a type that .npy can store.

    The format lacks bfloat16, and pickles objects.
    """
    if array.dtype == object:
        return np.array(array.tolist(), bytes).reshape(array.shape)
    is_known = array.dtype.kind in "biufcS" and array.dtype.isbuiltin != 2
    return array if is_known else array.astype(np.float32)
