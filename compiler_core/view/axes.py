"""Chooses the labelled ticks of a plot's axis."""

import math

MAX_TICKS = 4


def ticks(most: float, unit: str) -> list[float]:
    """Returns round values from 0 to at least `most`. `unit` is as `phrases.measure` takes it."""
    wanted = (most or 1) / MAX_TICKS
    if unit == "bytes":
        step = 2.0 ** math.ceil(math.log2(wanted))
    else:
        power = 10.0 ** math.floor(math.log10(wanted))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= wanted)
    step = step if unit == "seconds" else max(step, 1)
    return [step * number for number in range(math.ceil((most or step) / step) + 1)]
