"""C++ functions of TensorFlow that Python does not expose."""

from __future__ import annotations

import ctypes
import importlib.util
import mmap
import re
from functools import lru_cache
from pathlib import Path
from typing import Any


@lru_cache(maxsize=None)
def function(symbol_pattern: bytes) -> Any:
    """None where this build has no such symbol. A pattern, because absl's hold its version."""
    symbol = search(symbol_pattern)
    return getattr(ctypes.CDLL(str(_path())), symbol, None) if symbol else None


@lru_cache(maxsize=None)
def search(pattern: bytes) -> str:
    """The first match in the library's file. This loads nothing, so it may precede the import."""
    if not _path().exists():
        return ""
    with _path().open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = re.search(pattern, data)
        return found[0].decode() if found else ""


@lru_cache(maxsize=None)
def _path() -> Path:
    spec = importlib.util.find_spec("tensorflow")
    assert spec
    assert spec.origin
    return Path(spec.origin).with_name("libtensorflow_framework.so.2")
