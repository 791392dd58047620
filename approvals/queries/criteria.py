"""Conditions on requests, each with what an index can do for it. None stands for one that no request meets."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from babel.numbers import get_currency_precision
from django.db.models import BigIntegerField, Case, CharField, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.lookups import In

from approvals.models import Decision, PolicyVersion, Request, User
from approvals.models.fields import has
from approvals.models.kinds import RULES_INDEXED, RULES_START
from approvals.models.statements import Query, Slot
from approvals.queries.indexes import Under, distinct, one_of_each

FEW = 200
CLOCK_DRIFT = timedelta(days=1)
_ONE_TOO_MANY = slice(FEW + 1)

_IN_RANGE = Query(
    lambda: (
        Request.objects.filter(
            currency=Slot("currency", CharField()),
            amount_minor__gt=Slot("gt", BigIntegerField()),
            amount_minor__lte=Slot("lte", BigIntegerField()),
        )
        .order_by("amount_minor")
        .values_list("seq")[_ONE_TOO_MANY]
    )
)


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
    amounts: Mapping[str, Case] = field(default_factory=dict)
    """By lookup, the limit in the minor units of a request's currency."""
    exact: bool = False
    """`of_kind` and `amounts` pass only the requests that pass `test`."""
    few: Sequence[int] = ()
    """The `seq` of every request that passes, if they are known to be few."""
    since: datetime | None = None
    until: datetime | None = None


def row_by_row(*tests: Q) -> Q:
    """All of the tests, in a form for which no index is chosen."""
    return Q(Case(When(Q(*filter(None, tests)), then=True), default=False)) if any(tests) else Q()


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
    # A narrow range is a small part of each kind that it falls in, so the index of amounts is tried first.
    few = _few_in(ranges) if over and up_to else None
    if not ranges or few == []:
        return None
    amounts, test, of_kind = {}, Q(), Q()
    for lookup in bounds:
        limits = {code: minor[lookup] for code, minor in ranges.items()}
        amounts[lookup] = _by_currency(limits)
        wider = _by_currency({code: _widened(limit, lookup) for code, limit in limits.items()})
        test &= Q((f"amount_minor__{lookup}", amounts[lookup]))
        of_kind &= Q((f"amount_minor__{lookup}", wider))
    return Criterion(test, of_kind, amounts=amounts, exact=True, few=few or ())


def _few_in(ranges: Mapping[str, Mapping[str, int]]) -> list[int] | None:
    seqs: list[int] = []
    for code, limits in ranges.items():
        seqs += (seq for [seq] in _IN_RANGE(currency=code, **limits))
        if len(seqs) > FEW:
            return None
    return seqs


def _by_currency(limits: Mapping[str, int]) -> Case:
    """Null for any other currency, so that no amount in it passes."""
    codes = defaultdict(list)
    for code, limit in limits.items():
        codes[limit].append(code)
    return Case(*(When(currency__in=same, then=limit) for limit, same in codes.items()), output_field=BigIntegerField())


def _widened(limit: int, lookup: str) -> int:
    """So as to take in every amount with as many digits as the nearest one that passes."""
    digits = len(str(limit + 1)) - 1 if lookup == "gt" else len(str(limit)) if limit else 0
    return int(10**digits) - 1
