"""Conditions on requests, each with what an index can do for it. None stands for one that no request meets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

from babel.numbers import get_currency_precision
from django.db.models import BigIntegerField, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.lookups import In

from approvals.models import Decision, PolicyVersion, Request, User
from approvals.models.fields import has
from approvals.models.kinds import RULES_INDEXED, RULES_START
from approvals.queries.indexes import Under, distinct, one_of_each, row_by_row

CLOCK_DRIFT = timedelta(days=1)

Ranges = Mapping[str, Mapping[str, int]]
"""By currency and then by lookup, a limit in minor units."""


class Bound(NamedTuple):
    number: Decimal
    currency: str = ""
    """Empty compares the number with amounts in any currency."""

    def minor(self, currency: str) -> int:
        return math.floor(Fraction(self.number) * int(10 ** get_currency_precision(currency)))


@dataclass(frozen=True)
class Criterion:
    test: Q = field(default_factory=Q)
    of_kind: Q = field(default_factory=Q)
    """If any request passes `test`, every request of its kind passes this."""
    keyed: bool = False
    """An index has the requests that pass, in order of time."""
    under: Under | None = None
    """An index has the requests that pass, by kind."""
    amounts: Mapping[str, RawSQL] = field(default_factory=dict)
    """By lookup, the limit in the minor units of a request's currency."""
    exact: bool = False
    """`of_kind` and `amounts` pass only the requests that pass `test`."""
    ranges: Ranges = field(default_factory=dict)
    """Empty unless the amount has both a lower and an upper limit."""
    since: datetime | None = None
    until: datetime | None = None


def by_kind(test: Q) -> Criterion:
    """For a test that the requests of a kind pass or fail together."""
    return Criterion(test, of_kind=test, exact=True)


def on_subject(key: str) -> Criterion:
    return Criterion(Q(subject_key=key), keyed=True)


def of_customer(key: str) -> Criterion:
    test = Q(customer_key=key)
    return Criterion(test, keyed=True, under=Under("customer_key", Request.objects.filter(test)[:1]))


def of_tool(name: str) -> Criterion | None:
    spellings = [tool for tool in distinct(Request, F("tool")) if tool.casefold() == name.casefold()]
    return by_kind(Q(tool__in=spellings)) if spellings else None


def under_rule(name: str) -> Criterion | None:
    starts = distinct(Request, RULES_START)
    sure = [start for start in starts if f"|{name}|".casefold() in start.casefold()]
    if cut := [start for start in starts if len(start) == RULES_INDEXED and start not in sure]:
        named = Q(*(has("rules", spelling) for spelling in _spellings_of_rule(name)), _connector=Q.OR)
        test = Q(In(RULES_START, sure)) | Q(In(RULES_START, cut), named)
        return Criterion(test, of_kind=Q(In(RULES_START, sure + cut)))
    return by_kind(Q(In(RULES_START, sure))) if sure else None


def _spellings_of_rule(name: str) -> set[str]:
    """Neither database folds the case of every script."""
    tools = (tool for version in PolicyVersion.objects.iterator() for tool in version.policy.tools.values())
    return {name} | {rule.name for tool in tools for rule in tool.rules if rule.name.casefold() == name.casefold()}


def decided_by(username: str) -> Criterion | None:
    everyone = who_decided().values_list("username", "pk", "last_decision")
    people = {key: last for name, key, last in everyone if name.casefold() == username.casefold()}
    if not people:
        return None
    test = Q(*(has("deciders", str(person)) for person in people), _connector=Q.OR)
    teams = Request.objects.filter(row_by_row(test), seq__in=one_of_each(Request, "deciders"))
    # People leave, so the search starts at their last decision, give or take the servers' clocks.
    until = max(people.values()) + CLOCK_DRIFT
    # A request that goes to a person is no longer automatic.
    return Criterion(test, of_kind=Q(automatic=False), under=Under("deciders", teams), until=until)


def who_decided() -> "QuerySet[Any]":
    last = Decision.objects.filter(user=OuterRef("pk")).order_by("-created_at").values("created_at")[:1]
    return User.objects.annotate(last_decision=Subquery(last)).filter(last_decision__isnull=False)


def between(over: Bound | None, up_to: Bound | None) -> Criterion | None:
    bounds = {lookup: bound for lookup, bound in (("gt", over), ("lte", up_to)) if bound}
    ranges = {
        code: {lookup: bound.minor(code) for lookup, bound in bounds.items()}
        for code in distinct(Request, F("currency"))
        if code and all(bound.currency in ("", code) for bound in bounds.values())
    }
    if not ranges:
        return None
    amounts, test, of_kind = {}, Q(), Q()
    for lookup in bounds:
        limits = {code: minor[lookup] for code, minor in ranges.items()}
        amounts[lookup] = _by_currency(limits)
        wider = _by_currency({code: _widened(limit, lookup) for code, limit in limits.items()})
        test &= Q((f"amount_minor__{lookup}", amounts[lookup]))
        of_kind &= Q((f"amount_minor__{lookup}", wider))
    return Criterion(test, of_kind, amounts=amounts, exact=True, ranges=ranges if over and up_to else {})


def _by_currency(limits: Mapping[str, int]) -> RawSQL:
    """Null for any other currency, so that no amount in it passes. The ORM's `Case` takes longer than the search."""
    sql = f"CASE currency {'WHEN %s THEN %s ' * len(limits)}END"
    return RawSQL(sql, list(chain.from_iterable(limits.items())), BigIntegerField())


def _widened(limit: int, lookup: str) -> int:
    """So as to take in every amount with as many digits as the nearest one that passes."""
    if lookup == "gt":
        return int(10 ** (len(str(limit + 1)) - 1)) - 1
    return int(10 ** len(str(limit))) - 1 if limit else 0
