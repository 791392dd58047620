"""Conditions on requests, each with the way that an index finds its rows.

Left to itself, a database may read the whole history in search of a page of something rare, or sort the whole of
something common. So each condition is first counted, up to a point, and that decides how the search goes.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from django.db.models.lookups import Exact, In

from approvals.models import Decision, Request, User
from approvals.models.fields import has
from approvals.models.requests import RULES_INDEXED, RULES_START
from approvals.queries.distinct import distinct

FEW = 500
CLOCK_DRIFT = timedelta(days=1)
NOTHING = Q(pk__in=[])


class Criterion(NamedTuple):
    test: Q = Q()
    lookups: "Sequence[QuerySet[Any, int]]" = ()
    """Between them, the `seq` of every request that passes. Each reads one range of one index."""
    since: datetime | None = None
    before: datetime | None = None


def meeting(criteria: Sequence[Criterion]) -> QuerySet[Request]:
    """Put the likeliest to be rare first."""
    test = Q(*(criterion.test for criterion in criteria))
    # The tightest bounds alone, because SQLite may seek to the looser of two.
    if starts := [criterion.since for criterion in criteria if criterion.since]:
        test &= Q(created_at__gte=max(starts))
    if ends := [criterion.before for criterion in criteria if criterion.before]:
        test &= Q(created_at__lt=min(ends))
    for criterion in criteria:
        if criterion.lookups and (seqs := _few(criterion)) is not None:
            return Request.objects.filter(_row_by_row(test), seq__in=seqs)
    return Request.objects.filter(test)


def equal(**column: str) -> Criterion:
    return Criterion(Q(**column), [_seqs(Q(**column), "created_at")])


def of_tool(name: str) -> Criterion:
    spellings = [tool for tool in distinct(Request, F("tool")) if tool.casefold() == name.casefold()]
    return Criterion(Q(tool__in=spellings), [_seqs(Q(tool=tool), "created_at") for tool in spellings])


def in_ranges(amounts: Sequence[Q]) -> Criterion:
    """Each range is of one currency."""
    if not amounts:
        return Criterion(NOTHING)
    return Criterion(_row_by_row(Q(*amounts, _connector=Q.OR)), [_seqs(test, "amount_minor") for test in amounts])


def under_rule(name: str) -> Criterion:
    starts = distinct(Request, RULES_START)
    sure = [start for start in starts if f"|{name}|".casefold() in start.casefold()]
    cut = [start for start in starts if len(start) == RULES_INDEXED and start not in sure]
    lookups = [_seqs(Q(Exact(RULES_START, start)), "created_at") for start in sure + cut]
    if not lookups:
        return Criterion(NOTHING)
    # Rules come and go, so the search keeps to the time when this one applied.
    times = [lookup.values_list("created_at", flat=True) for lookup in lookups]
    first, last = min(found[0] for found in times), max(found.reverse()[0] for found in times)
    test = Q(In(RULES_START, sure)) | Q(In(RULES_START, cut), has("rules", name))
    return Criterion(_row_by_row(test), lookups, since=first, before=last + timedelta.resolution)


def decided_by(username: str) -> Criterion:
    people = list(User.objects.filter(username__iexact=username).values_list("pk", flat=True))
    theirs = Decision.objects.filter(user__in=people).order_by("-created_at")
    if (last := theirs.values_list("created_at", flat=True).first()) is None:
        return Criterion(NOTHING)
    # People leave, so the search starts at their last decision.
    test = Q(Exists(theirs.filter(request=OuterRef("pk"))))
    return Criterion(test, [theirs.values_list("request__seq", flat=True)], before=last + CLOCK_DRIFT)


def _seqs(test: Q, order: str) -> "QuerySet[Any, int]":
    """Asking for an index's own order makes the database use that index."""
    return Request.objects.filter(test).order_by(order).values_list("seq", flat=True)


def _few(criterion: Criterion) -> list[int] | None:
    seqs: list[int] = []
    for lookup in criterion.lookups:
        seqs += lookup[: FEW + 1 - len(seqs)]
        if len(seqs) > FEW:
            return None
    return seqs


def _row_by_row(test: Q) -> Q:
    """The same test, in a form for which no index is chosen."""
    return Q(Case(When(test, then=True), default=False))
