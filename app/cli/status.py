"""Exit statuses."""

FAILED, REFUSED, INCONCLUSIVE = 1, 2, 3
