"""Which blobs runs refer to."""

import re

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from app.runs.models import PassOutcome, Run

_DIGEST = re.compile('"([0-9a-f]{64})"')


def of(runs: QuerySet[Run]) -> set[str]:
    """It may name too many: in a report, whatever looks like a digest counts."""
    runs = runs.order_by()
    found: set[str] = set()
    rows = runs.values_list("upload_blob", "inputs_blob", "log_blob", Cast("report", TextField()))
    for *own, report in rows.iterator(200):
        found.update(own, _DIGEST.findall(report or ""))
    passes = PassOutcome.objects.filter(run__in=runs.values("pk")).order_by()
    for column in ("snapshot", "snapshot_before"):
        found.update(passes.values_list(column, flat=True).distinct().iterator())
    return found - {""}
