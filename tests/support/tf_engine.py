"""Parts of the TensorFlow engine, for tests of them alone. It blocks jax, which other tests need."""

import sys

import jax

from compiler_core.engines.tf import convolutions, dataflow, dumps, library, neutral

sys.modules["jax"] = jax

__all__ = ["convolutions", "dataflow", "dumps", "library", "neutral"]
