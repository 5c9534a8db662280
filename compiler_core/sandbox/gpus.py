"""The NVIDIA devices and libraries of this machine, found without starting CUDA."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

QUERY = ("--query-gpu=index,uuid,name", "--format=csv,noheader")
QUERY_SECONDS = 30
LIBRARIES = ("libcuda.so*", "libcudart.so*", "libcudnn.so*", "libcublas.so*", "libnvidia-*")


class Gpu(NamedTuple):
    number: str
    id: str  # Its UUID, which is the same in every container.
    name: str

    def is_named_by(self, text: str) -> bool:
        return text == self.number or (text.startswith("GPU-") and self.id.startswith(text))


def present() -> list[Gpu]:
    """Those that the driver lists and CUDA_VISIBLE_DEVICES, if it is set, names."""
    if not (program := shutil.which("nvidia-smi")):
        return []
    try:
        listing = subprocess.check_output([program, *QUERY], text=True, timeout=QUERY_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return []
    rows = (line.split(",", 2) for line in listing.splitlines())
    found = [Gpu(*map(str.strip, row)) for row in rows if len(row) == len(Gpu._fields)]
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return found
    return [gpu for gpu in found if any(gpu.is_named_by(n.strip()) for n in visible.split(","))]


def library_path() -> str:
    """The part of LD_LIBRARY_PATH that holds NVIDIA's libraries."""
    folders = map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return ":".join(
        str(folder)
        for folder in folders
        if folder.is_absolute() and any(any(folder.glob(name)) for name in LIBRARIES)
    )
