"""The requests in a narrow range of amounts, from the index of amounts alone."""

from datetime import UTC, datetime
from functools import cache

from django.db.models import BigIntegerField, CharField, DateTimeField, Q, QuerySet
from django.db.models.functions import Coalesce

from approvals.models import Request
from approvals.models.statements import Query, Slot
from approvals.queries.criteria import Ranges
from approvals.queries.indexes import row_by_row

NARROW = 10_000
"""The most requests that a narrow range has in one currency."""
_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


def is_narrow(ranges: Ranges) -> bool:
    return not any(_one_past(NARROW)(currency=code, **limits) for code, limits in ranges.items())


def first_in(ranges: Ranges, since: datetime | None, until: datetime | None, count: int, *, oldest: bool) -> list[int]:
    """The `seq` of the newest in the period, or of the oldest."""
    read, period = _first(count, oldest), {"since": since or _EARLIEST, "until": until or _LATEST}
    found = [row for code, limits in ranges.items() for row in read(currency=code, **limits, **period)]
    return [seq for _, seq in sorted(found, reverse=not oldest)[:count]]


@cache
def _one_past(count: int) -> Query:
    return Query(lambda: _in_range().order_by("amount_minor").values_list("seq")[count : count + 1])


@cache
def _first(count: int, oldest: bool) -> Query:
    period = Q(created_at__gte=Slot("since", DateTimeField()), created_at__lte=Slot("until", DateTimeField()))
    # Ordered by an expression, or PostgreSQL walks the index of times.
    rows = _in_range().filter(row_by_row(period)).order_by(Coalesce("created_at", "created_at"), "seq")
    return Query(lambda: (rows if oldest else rows.reverse()).values_list("created_at", "seq")[:count])


def _in_range() -> QuerySet[Request]:
    return Request.objects.filter(
        currency=Slot("currency", CharField()),
        amount_minor__gt=Slot("gt", BigIntegerField()),
        amount_minor__lte=Slot("lte", BigIntegerField()),
    )
