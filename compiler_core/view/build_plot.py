"""Places the points and axes of the plot of one measure over a model's builds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from compiler_core import phrases
from compiler_core.view import axes

Build = TypeVar("Build")
WIDTH, HEIGHT = 520, 200
LEFT, RIGHT, TOP, BOTTOM = 108, 470, 14, 158
MAX_LABELS = 4


class Point(NamedTuple, Generic[Build]):
    x: int
    y: int
    build: Build
    value: str
    is_labelled: bool


@dataclass(frozen=True)
class Plot(Generic[Build]):
    title: str
    points: list[Point[Build]]
    rows: list[tuple[int, str]]
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT
    right: int = RIGHT
    bottom: int = BOTTOM


def of(title: str, unit: str, values: Sequence[tuple[Build, float | None]]) -> Plot[Build] | None:
    """Returns None if no build has the measure, or it is always 0.

    Builds are spaced evenly and not by time, so that those of a busy day do not overlap.
    """
    if not (most := max((value or 0 for _, value in values), default=0)):
        return None
    ticks, last = axes.ticks(most, unit), len(values) - 1

    def y_of(value: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * value / ticks[-1])

    points = [
        Point(
            round(LEFT + (RIGHT - LEFT) * (position / last if last else 0.5)),
            y_of(value),
            build,
            phrases.measure(value, unit),
            is_labelled=(last - position) % math.ceil(len(values) / MAX_LABELS) == 0,
        )
        for position, (build, value) in enumerate(values)
        if value is not None
    ]
    rows = [(y_of(tick), phrases.measure(tick, unit) if tick else "0") for tick in ticks]
    return Plot(title, points, rows)
