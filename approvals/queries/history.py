"""The history: every request, filtered, paged and added up, for auditors."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from babel.numbers import get_currency_precision
from django.db.models import Count, Exists, F, OuterRef, Prefetch, Q, QuerySet, Sum

from approvals.actors import Actor, Role
from approvals.models import Decision, Request, User
from approvals.models.fields import has
from approvals.money import CURRENCIES, Amount
from approvals.queries.gate import Digests, current_gate, policy_of
from approvals.states import Status

PAGE_SIZE = 50
RECENT = 1000
_SPLIT = 2**31

OUTCOMES = {
    "by_people": ~Q(decided_by="") & ~Q(status__in=(Status.DECLINED, Status.RETURNED)),
    "automatic": Q(automatic=True),
    **{status.value: Q(status=status) for status in Status},
}


class Bound(NamedTuple):
    number: Decimal
    currency: str = ""
    """Empty compares the number with amounts in any currency."""


@dataclass(frozen=True, kw_only=True)
class Filters:
    since: datetime | None = None
    before: datetime | None = None
    tool: str = ""
    over: Bound | None = None
    up_to: Bound | None = None
    outcome: str = ""
    decider: str = ""
    rule: str = ""
    customer: str = ""
    subject: str = ""


class Page(NamedTuple):
    requests: list[Request]
    newer: int | None
    older: int | None


class Total(NamedTuple):
    asked: Amount
    executed: Amount


class Summary(NamedTuple):
    requests: int
    automatic: int
    totals: list[Total]


def matching(*, actor: Actor, filters: Filters) -> QuerySet[Request]:
    actor.require(Role.AUDITOR)
    plain = {"created_at__gte": filters.since, "created_at__lt": filters.before, "tool__iexact": filters.tool}
    rows = Request.objects.filter(**{lookup: value for lookup, value in plain.items() if value})
    if filters.over:
        rows = rows.filter(_amount("gt", filters.over))
    if filters.up_to:
        rows = rows.filter(_amount("lte", filters.up_to))
    if filters.outcome:
        rows = rows.filter(OUTCOMES[filters.outcome])
    if filters.decider:
        theirs = Decision.objects.filter(request=OuterRef("pk"), user__username__iexact=filters.decider)
        rows = rows.filter(Exists(theirs))
    if filters.rule:
        rows = rows.filter(has("rules", filters.rule))
    if filters.customer:
        rows = rows.filter(customer_key=Digests(current_gate()).customer(filters.customer))
    if filters.subject:
        rows = rows.filter(subject_key=Digests(current_gate()).subject(filters.subject))
    return rows


def page_of(rows: QuerySet[Request], *, before: int | None = None, after: int | None = None) -> Page:
    """Newest first. `before` and `after` are the `older` and `newer` of a neighbouring page."""
    decisions = Prefetch("decisions", Decision.objects.select_related("user").order_by("seq"))
    shown = rows.prefetch_related(decisions).defer("quotes", "later", "facts", "arguments", "previous", "result")
    if after is not None:
        found = list(shown.filter(seq__gt=after).order_by("seq")[: PAGE_SIZE + 1])
        if len(found) > PAGE_SIZE:
            return Page(found[PAGE_SIZE - 1 :: -1], newer=found[PAGE_SIZE - 1].seq, older=found[0].seq)
        return page_of(rows)
    found = list((shown.filter(seq__lt=before) if before else shown).order_by("-seq")[: PAGE_SIZE + 1])
    older = found[PAGE_SIZE - 1].seq if len(found) > PAGE_SIZE else None
    return Page(found[:PAGE_SIZE], newer=before - 1 if before else None, older=older)


def summarise(rows: QuerySet[Request]) -> Summary:
    # Added in two halves, because a plain sum of huge amounts overflows on SQLite.
    groups = rows.values("currency", "status", "automatic").annotate(
        count=Count("*"), high=Sum(F("amount_minor") / _SPLIT), low=Sum(F("amount_minor") % _SPLIT)
    )
    requests = automatic = 0
    asked: dict[str, int] = defaultdict(int)
    executed: dict[str, int] = defaultdict(int)
    for group in groups:
        requests += group["count"]
        automatic += group["count"] if group["automatic"] else 0
        if currency := group["currency"]:
            minor = group["high"] * _SPLIT + group["low"]
            asked[currency] += minor
            executed[currency] += minor if group["status"] == Status.SUCCEEDED else 0
    totals = [Total(Amount(asked[code], code), Amount(executed[code], code)) for code in sorted(asked)]
    return Summary(requests, automatic, totals)


def suggestions(*, actor: Actor) -> dict[str, list[str]]:
    """Names to offer for each filter: from the policy and recent requests, so that the cost stays flat."""
    actor.require(Role.AUDITOR)
    tools = policy_of(current_gate()).tools
    recent = list(Request.objects.order_by("-seq").values_list("tool", "rules")[:RECENT])
    rules = {rule.name for tool in tools.values() for rule in tool.rules}
    deciders = User.objects.filter(Exists(Decision.objects.filter(user=OuterRef("pk"))))
    return {
        "tool": sorted({*tools, *(tool for tool, _ in recent)}),
        "rule": sorted(rules.union(*(names for _, names in recent))),
        "decider": sorted(deciders.values_list("username", flat=True)),
    }


def _amount(lookup: str, bound: Bound) -> Q:
    groups = {get_currency_precision(bound.currency): [bound.currency]} if bound.currency else _currencies_by_places()
    tests = (
        Q(currency__in=codes, **{f"amount_minor__{lookup}": math.floor(Fraction(bound.number) * 10**places)})
        for places, codes in groups.items()
    )
    return Q(*tests, _connector=Q.OR)


@cache
def _currencies_by_places() -> dict[int, list[str]]:
    groups = defaultdict(list)
    for code in sorted(CURRENCIES):
        groups[get_currency_precision(code)].append(code)
    return groups
