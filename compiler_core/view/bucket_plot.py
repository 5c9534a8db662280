"""Places the bars and axes of the plot of a dimension's lengths, padded to their buckets."""

import math
from dataclasses import dataclass

from compiler_core.compiles.buckets import padded
from compiler_core.report import Buckets

WIDTH, HEIGHT = 900, 230
LEFT, RIGHT, TOP, BOTTOM = 60, 890, 14, 190
MAX_BARS, MAX_LABELS = 100, 20


@dataclass(frozen=True)
class Bar:
    """One length. Its data reaches from the axis up to `top`, and its padding on to `bucket_top`."""

    x: int
    width: int
    top: int
    bucket_top: int
    length: int
    bucket: int
    is_labelled: bool

    @property
    def middle(self) -> int:
        return self.x + self.width // 2


@dataclass(frozen=True)
class Plot:
    bars: list[Bar]
    rows: list[tuple[int, int]]  # The height and size of each bucket.
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT
    right: int = RIGHT
    bottom: int = BOTTOM


def of(buckets: Buckets) -> Plot:
    """Returns a bar for each length, or for an even sample of them that ends with the longest."""
    lengths = buckets.lengths[:: -math.ceil(len(buckets.lengths) / MAX_BARS)][::-1]
    pitch, labelled = (RIGHT - LEFT) / len(lengths), math.ceil(len(lengths) / MAX_LABELS)

    def y_of(size: int) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * size / buckets.sizes[-1])

    bars = []
    for number, length in enumerate(lengths):
        bucket, x = padded(length, buckets.sizes), round(LEFT + pitch * (number + 0.15))
        is_labelled = number % labelled == 0
        bars.append(
            Bar(x, round(0.7 * pitch), y_of(length), y_of(bucket), length, bucket, is_labelled)
        )
    return Plot(bars, [(y_of(size), size) for size in buckets.sizes])
