"""Finds the blobs that runs refer to."""

import re

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from app.runs.models import FILE_COLUMNS, PassOutcome, Run

_DIGEST = re.compile('"([0-9a-f]{64})"')


def of(runs: QuerySet[Run]) -> set[str]:
    """Returns every digest that the runs may refer to.

    It may include too many, since anything in a run's JSON that looks like a digest counts.
    """
    found = in_columns(runs)
    texts = runs.order_by().values_list(
        *(Cast(name, TextField()) for name in ("report", "reduction"))
    )
    for row in texts.iterator(200):
        found.update(*(_DIGEST.findall(text or "") for text in row))
    return found


def in_columns(runs: QuerySet[Run]) -> set[str]:
    """Returns the digests in the runs' and their passes' blob columns. Each is certainly a blob."""
    runs = runs.order_by()
    rows = runs.values_list(*FILE_COLUMNS).distinct()
    found = {digest for row in rows.iterator() for digest in row}
    passes = PassOutcome.objects.filter(run__in=runs.values("pk")).order_by()
    for column in ("snapshot", "snapshot_before"):
        found.update(passes.values_list(column, flat=True).distinct().iterator())
    return found - {""}
