"""Says where the time of a compile went."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from compiler_core import phrases
from compiler_core.report import PassOutcome, Route

OUTSIDE_THE_PASSES = "code generation"
MIN_SHARE = 0.05


def by_pass(passes: Sequence[PassOutcome], device: str, total: float) -> dict[str, float]:
    """Returns the seconds of the passes that ran here on `device`, the longest first.

    What is left of `total` counts as code generation. A pipeline's time is that of its passes.
    """
    own = [p for p in passes if p.device == device and p.route in ("", Route.STABLEHLO)]
    seconds: dict[str, float] = defaultdict(float)
    for outcome, following in zip_longest(own, own[1:]):
        if not following or following.depth <= outcome.depth:
            seconds[outcome.name] += outcome.seconds
    if any(outcome.engine == "xla" for outcome in own):
        seconds[OUTSIDE_THE_PASSES] = max(0.0, total - sum(seconds.values()))
    return dict(sorted(seconds.items(), key=lambda item: -item[1]))


def in_words(seconds: dict[str, float]) -> str:
    """Returns a phrase such as "80% in code generation and 12% in fusion"."""
    total = sum(seconds.values()) or 1
    shares = ((name, own / total) for name, own in seconds.items())
    return phrases.listing((f"{s:.0%} in {name}" for name, s in shares if s >= MIN_SHARE), 4)
