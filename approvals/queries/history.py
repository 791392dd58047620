"""The history: every request, filtered, paged and added up, for auditors."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from babel.numbers import get_currency_precision
from django.db.models import Count, F, OuterRef, Prefetch, Q, QuerySet, Subquery, Sum, TextField
from django.db.models.functions import Cast

from approvals.actors import Actor, Role
from approvals.models import Decision, Request, User
from approvals.models.requests import RULES_START
from approvals.money import Amount
from approvals.queries import criteria
from approvals.queries.criteria import Criterion
from approvals.queries.distinct import distinct
from approvals.queries.gate import Digests, current_gate, policy_of
from approvals.states import Status

PAGE_SIZE = 50
SUGGESTED = 1000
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
    return criteria.meeting(list(_criteria(filters)))


def page_of(rows: QuerySet[Request], *, before: int | None = None, after: int | None = None) -> Page:
    """Newest first. `before` and `after` are the `older` and `newer` of a neighbouring page."""
    # In order of time, as the indexes are, so that a range of days is a range of each index.
    # The page's own bound goes before the filters', because SQLite seeks to the first that it meets.
    if after is not None:
        at = _time_of(after)
        newer = Request.objects.filter(created_at__gte=at).exclude(created_at=at, seq__lte=after) & rows if at else rows
        seqs = list(newer.order_by("created_at", "seq").values_list("seq", flat=True)[: PAGE_SIZE + 1])
        if len(seqs) > PAGE_SIZE:
            return Page(listed(seqs[:PAGE_SIZE]), newer=seqs[PAGE_SIZE - 1], older=seqs[0])
        return page_of(rows)
    if before:
        at = _time_of(before)
        rest = Request.objects.filter(created_at__lte=at).exclude(created_at=at, seq__gte=before) if at else rows.none()
        rows = rest & rows
    seqs = list(rows.order_by("-created_at", "-seq").values_list("seq", flat=True)[: PAGE_SIZE + 1])
    newer_than = before and (seqs[0] if seqs else before - 1)
    return Page(listed(seqs[:PAGE_SIZE]), newer_than or None, seqs[PAGE_SIZE - 1] if len(seqs) > PAGE_SIZE else None)


def summarise(rows: QuerySet[Request]) -> Summary:
    # Grouped by an expression, or SQLite walks the whole index of amounts for its order, whatever the filters.
    # Added in two halves, because a plain sum of huge amounts overflows on SQLite.
    groups = rows.values("automatic", code=Cast("currency", TextField()), state=Cast("status", TextField())).annotate(
        count=Count("*"), high=Sum(F("amount_minor") / _SPLIT), low=Sum(F("amount_minor") % _SPLIT)
    )
    requests = automatic = 0
    asked: dict[str, int] = defaultdict(int)
    executed: dict[str, int] = defaultdict(int)
    for group in groups:
        requests += group["count"]
        automatic += group["count"] if group["automatic"] else 0
        if currency := group["code"]:
            minor = group["high"] * _SPLIT + group["low"]
            asked[currency] += minor
            executed[currency] += minor if group["state"] == Status.SUCCEEDED else 0
    totals = [Total(Amount(asked[code], code), Amount(executed[code], code)) for code in sorted(asked)]
    return Summary(requests, automatic, totals)


def suggestions(*, actor: Actor) -> dict[str, list[str]]:
    """Names to offer for each filter: from the policy and from past requests."""
    actor.require(Role.AUDITOR)
    tools = policy_of(current_gate()).tools
    rules = {rule.name for tool in tools.values() for rule in tool.rules}
    rules.update(name for names in distinct(Request, RULES_START, limit=SUGGESTED) for name in names.split("|")[1:-1])
    last_decision = Decision.objects.filter(user=OuterRef("pk")).order_by("-created_at").values("created_at")[:1]
    deciders = User.objects.alias(last=Subquery(last_decision)).filter(last__isnull=False)
    return {
        "tool": sorted({*tools, *distinct(Request, F("tool"), limit=SUGGESTED)}),
        "rule": sorted(rules),
        "decider": sorted(deciders.values_list("username", flat=True)),
    }


def _criteria(filters: Filters) -> Iterator[Criterion]:
    if filters.subject:
        yield criteria.equal(subject_key=Digests(current_gate()).subject(filters.subject))
    if filters.customer:
        yield criteria.equal(customer_key=Digests(current_gate()).customer(filters.customer))
    if filters.decider:
        # A request stops being automatic before anyone can decide it.
        yield Criterion(criteria.NOTHING) if filters.outcome == "automatic" else criteria.decided_by(filters.decider)
    if filters.rule:
        yield criteria.under_rule(filters.rule)
    if filters.over or filters.up_to:
        yield criteria.in_ranges(list(_amounts(filters)))
    if filters.tool:
        yield criteria.of_tool(filters.tool)
    if filters.outcome:
        is_status = filters.outcome in tuple(Status)
        yield criteria.equal(status=filters.outcome) if is_status else Criterion(OUTCOMES[filters.outcome])
    yield Criterion(since=filters.since, before=filters.before)


def _amounts(filters: Filters) -> Iterator[Q]:
    bounds = {name: bound for name, bound in (("gt", filters.over), ("lte", filters.up_to)) if bound}
    # Large and yet automatic is rare though each is common, so the index of amounts answers both at once.
    also = OUTCOMES["automatic"] if filters.outcome == "automatic" else Q()
    for code in distinct(Request, F("currency")):
        if code and all(bound.currency in ("", code) for bound in bounds.values()):
            unit = 10 ** get_currency_precision(code)
            limits = {f"amount_minor__{name}": math.floor(Fraction(b.number) * unit) for name, b in bounds.items()}
            yield Q(also, currency=code, **limits)


def _time_of(seq: int) -> datetime | None:
    return Request.objects.filter(seq__lte=seq).order_by("-seq").values_list("created_at", flat=True).first()


def listed(seqs: list[int]) -> list[Request]:
    """Newest first, each with its `answers`."""
    answers = Decision.objects.annotate(decider=F("user__username")).order_by("seq")
    rows = Request.objects.filter(seq__in=seqs).order_by("-created_at", "-seq")
    rows = rows.defer("quotes", "later", "facts", "arguments", "previous", "result", "spec", "why", "requirements")
    return list(rows.prefetch_related(Prefetch("decisions", answers, to_attr="answers")))
