"""Keyset paging by `seq`: a late page costs what the first does, and new rows shift nothing."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet

Row = TypeVar("Row", bound=Any)


@dataclass(frozen=True)
class Page(Generic[Row]):
    items: list[Row]
    next: int | None
    """The cursor of the following page, or None if this is the last."""


def page_of(rows: QuerySet[Row], *, cursor: int | None, limit: int) -> Page[Row]:
    """Oldest first."""
    if cursor is not None:
        rows = rows.filter(seq__gt=cursor)
    found = list(rows.order_by("seq")[: limit + 1])
    return Page(items=found[:limit], next=found[limit - 1].seq if len(found) > limit else None)
