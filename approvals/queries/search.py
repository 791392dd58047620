"""Finds the first few requests that meet some criteria, without reading the history.

Left to itself, a database reads all of it in search of something rare, or of two common things that never go together.
So only the nearest requests are read one by one. Beyond them, one request of each kind is tested for its whole kind,
and an index gives the first few of each kind that passed.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet

from approvals.models import Request
from approvals.queries import ranges
from approvals.queries.criteria import Criterion
from approvals.queries.indexes import its, merged, one_of_each, row_by_row

NEAR = 20
"""How many requests are read one by one, for each that is wanted."""
NEAR_IN_RANGE = 4
"""Fewer, since all of them pass the test of amounts."""
FEW = 200
"""The most matches that are quicker to find and list than to read the period for."""


class Near(NamedTuple):
    requests: Q
    is_all: bool
    """No request beyond them can match."""


def every(criteria: Sequence[Criterion]) -> QuerySet[Request]:
    """For reading to the end. That is one pass over the period, unless few requests match."""
    seqs = first(criteria, FEW + 1)
    return Request.objects.filter(Q(seq__in=seqs) if len(seqs) <= FEW else _stretch(criteria), _passing(criteria))


def first(criteria: Sequence[Criterion], count: int, *, oldest: bool = False) -> list[int]:
    """The `seq` of the newest that match, or of the oldest, in that order."""
    order = ("created_at", "seq") if oldest else ("-created_at", "-seq")
    ordered = Request.objects.order_by(*order).values_list("seq", flat=True)
    if not _may_be_far(criteria):
        return list(ordered.filter(_stretch(criteria), _passing(criteria))[:count])
    near = _near_in_range(criteria, NEAR_IN_RANGE * count, oldest) or _near_in_time(criteria, NEAR * count, oldest)
    seqs = list(ordered.filter(near.requests, _passing(criteria))[:count])
    return seqs if near.is_all or len(seqs) == count else _by_kind(criteria, ordered, count)


def _near_in_range(criteria: Sequence[Criterion], count: int, oldest: bool) -> Near | None:
    """A narrow range of amounts is a small part of any stretch of time, and of each kind that it falls in.

    None if there is no such range, or if a customer or a decider is named, whose own index is as quick.
    """
    limits = next((criterion.ranges for criterion in criteria if criterion.ranges), None)
    if not limits or any(criterion.under for criterion in criteria) or not ranges.is_narrow(limits):
        return None
    seqs = ranges.first_in(limits, *_since_and_until(criteria), count, oldest=oldest)
    return Near(Q(seq__in=seqs), is_all=len(seqs) < count)


def _near_in_time(criteria: Sequence[Criterion], count: int, oldest: bool) -> Near:
    times = Request.objects.filter(_stretch(criteria)).order_by("created_at" if oldest else "-created_at")
    edge = times.values_list("created_at", flat=True)[count:].first()
    return Near(_stretch([*criteria, Criterion(until=edge) if oldest else Criterion(since=edge)]), is_all=not edge)


def _may_be_far(criteria: Sequence[Criterion]) -> bool:
    """Not if the whole stretch passes, nor for a subject, whose requests are few enough to read."""
    indexed = all(criterion.under for criterion in criteria if criterion.keyed)
    return indexed and any(criterion.of_kind for criterion in criteria)


def _by_kind(criteria: Sequence[Criterion], ordered: "QuerySet[Any, Any]", count: int) -> list[int]:
    columns: dict[str, Any] = {}
    rows = ordered.filter(_period(criteria), kind=its("kind"))
    if under := next((criterion.under for criterion in criteria if criterion.under), None):
        columns["scope"] = F(under.column)
        rows = rows.filter(**{under.column: its("scope")})
    for criterion in criteria:
        columns |= criterion.amounts
        rows = rows.filter(**{f"amount_minor__{lookup}": its(lookup) for lookup in criterion.amounts})
    rows = rows.filter(_passing([criterion for criterion in criteria if not criterion.exact]))
    possible = row_by_row(*(criterion.of_kind for criterion in criteria))
    kinds = Request.objects.filter(possible, seq__in=one_of_each(Request, "kind", under))
    return merged(kinds.values("kind", **columns), rows, count)


def _stretch(criteria: Sequence[Criterion]) -> Q:
    """One range of one index, in order of time."""
    return next((criterion.test for criterion in criteria if criterion.keyed), Q()) & _period(criteria)


def _period(criteria: Sequence[Criterion]) -> Q:
    since, until = _since_and_until(criteria)
    return (Q(created_at__gte=since) if since else Q()) & (Q(created_at__lte=until) if until else Q())


def _since_and_until(criteria: Sequence[Criterion]) -> tuple[datetime | None, datetime | None]:
    """The tightest alone, because SQLite may seek to the looser of two."""
    since = max((criterion.since for criterion in criteria if criterion.since), default=None)
    return since, min((criterion.until for criterion in criteria if criterion.until), default=None)


def _passing(criteria: Sequence[Criterion]) -> Q:
    return row_by_row(*(criterion.test for criterion in criteria))
