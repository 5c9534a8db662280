"""Places the points and axes of the plot of a wrong result's error by depth."""

import math
from dataclasses import dataclass

from compiler_core.report import Finding, NodeError

WIDTH, HEIGHT = 900, 260
LEFT, RIGHT, TOP, BOTTOM = 90, 880, 32, 216
# Errors are clipped to these powers of ten. One row below is for 0, and one above for no number.
MIN_POWER, MAX_POWER, ROW = -9, 0, 3
MAX_COLUMNS = 10


@dataclass(frozen=True)
class Point:
    x: int
    y: int
    node: NodeError
    is_first: bool

    @property
    def anchor(self) -> str:
        """The side of the point on which its label fits."""
        return "end" if self.x > WIDTH / 2 else "start"


@dataclass(frozen=True)
class Plot:
    points: list[Point]
    rows: list[tuple[int, str]]
    columns: list[tuple[int, str]]
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT
    right: int = RIGHT


def of(finding: Finding) -> Plot:
    nodes, first = finding.error_by_depth, finding.first_node
    deepest = max(1, *(node.depth for node in nodes))

    def x_of(depth: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * depth / deepest)

    # A function that is called twice has the same node at two depths.
    ringed = next((n for n in nodes if n.differs and first and n.name == first.name), None)
    labels = {MIN_POWER - ROW: "0", MAX_POWER + ROW: "no number"}
    powers = range(MIN_POWER - ROW, MAX_POWER + ROW + 1, ROW)
    depths = range(0, deepest + 1, math.ceil(deepest / MAX_COLUMNS))
    return Plot(
        points=[Point(x_of(n.depth), _y_of(_power(n.error)), n, n is ringed) for n in nodes],
        rows=[(_y_of(power), labels.get(power, f"{10.0**power:g}")) for power in powers],
        columns=[(x_of(depth), f"{depth:,}") for depth in depths],
    )


def _power(error: float | None) -> float:
    if error is None:
        return MAX_POWER + ROW
    return min(max(math.log10(error), MIN_POWER), MAX_POWER) if error > 0 else MIN_POWER - ROW


def _y_of(power: float) -> int:
    lowest, highest = MIN_POWER - ROW, MAX_POWER + ROW
    return round(BOTTOM - (BOTTOM - TOP) * (power - lowest) / (highest - lowest))
