"""Pages of a list that is too long to count at each visit."""

from typing import Any, TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)

PAGES_COUNTED_AHEAD = 20
LAST_PAGE = 10**7


def page_of(rows: QuerySet[M], asked: str | None, per_page: int) -> Page[M]:
    """`paginator.goes_on` says that there are more pages than it counted."""
    number = int(asked) if asked and asked.isdecimal() and len(asked) < 12 else 1
    most = (min(number, LAST_PAGE) + PAGES_COUNTED_AHEAD) * per_page
    counted = rows.order_by()[: most + 1].count()
    paginator: Any = Paginator(rows, per_page)
    paginator.count, paginator.goes_on = min(counted, most), counted > most
    page: Page[M] = paginator.get_page(number)
    return page
