"""Tell the functions that JAX jits in order to run an op eagerly from the user's, by name alone."""

import re
from functools import cache
from pathlib import Path

# They compile the user's own functions, or are common names for those.
NOT_ONLY_JAXS = frozenset(("scan", "while", "cond", "call", "block", "gradient"))


def is_eager(function: str) -> bool:
    return function in _names()


def without_jit(module: str) -> str:
    """Returns the function of a module that is named "jit(step)", "jit_step" or "pmap_step"."""
    found = re.fullmatch(r"(?:jit|pjit|pmap)(?:\((.*)\)|_(.+))", module)
    return found[1] or found[2] if found else module


@cache
def _names() -> frozenset[str]:
    """Reads the names of JAX's own jitted functions. A test checks them against the installed JAX."""
    return frozenset(Path(__file__).with_suffix(".txt").read_text().split()) - NOT_ONLY_JAXS
