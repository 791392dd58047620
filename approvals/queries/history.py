"""The history: every request, filtered, paged and added up, for auditors."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, F, Q, QuerySet, Sum, TextField
from django.db.models.functions import Cast

from approvals.actors import Actor, Role
from approvals.models import Request
from approvals.models.kinds import RULES_START
from approvals.money import Amount
from approvals.queries import criteria, search
from approvals.queries.criteria import Bound, Criterion
from approvals.queries.gate import Digests, current_gate, policy_of
from approvals.queries.indexes import distinct
from approvals.queries.listing import Listed, fingerprint, listed
from approvals.states import Status

PAGE_SIZE = 25
SUGGESTED = 1000
_SPLIT = 2**31

OUTCOMES = {
    "by_people": ~Q(decided_by="") & ~Q(status__in=(Status.DECLINED, Status.RETURNED)),
    "automatic": Q(automatic=True),
    **{status.value: Q(status=status) for status in Status},
}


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
    rows: list[Listed]
    newer: int | None
    older: int | None

    @property
    def seqs(self) -> list[int]:
        return [row.request.seq for row in self.rows]

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.rows)


class Total(NamedTuple):
    asked: Amount
    executed: Amount


class Summary(NamedTuple):
    requests: int
    automatic: int
    totals: list[Total]


def matching(*, actor: Actor, filters: Filters) -> QuerySet[Request]:
    actor.require(Role.AUDITOR)
    wanted = _criteria(filters)
    return Request.objects.none() if wanted is None else search.every(wanted)


def page_of(*, actor: Actor, filters: Filters, before: int | None = None, after: int | None = None) -> Page:
    """Newest first. `before` and `after` are the `older` and `newer` of a neighbouring page."""
    actor.require(Role.AUDITOR)
    if (wanted := _criteria(filters)) is None:
        return Page([], None, None)
    if after is not None:
        at = _time_of(after)
        later = Criterion(~Q(created_at=at, seq__lte=after), since=at) if at else Criterion()
        seqs = search.first([*wanted, later], PAGE_SIZE + 1, oldest=True)
        if len(seqs) > PAGE_SIZE:
            return _page(actor, seqs[:PAGE_SIZE], has_newer=True, has_older=True)
        before = None
    if before:
        if not (at := _time_of(before)):
            return Page([], None, None)
        wanted.append(Criterion(~Q(created_at=at, seq__gte=before), until=at))
    seqs = search.first(wanted, PAGE_SIZE + 1)
    return _page(actor, seqs[:PAGE_SIZE], has_newer=bool(before), has_older=len(seqs) > PAGE_SIZE)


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
        if (currency := group["code"]) and group["high"] is not None:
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
    return {
        "tool": sorted({*tools, *distinct(Request, F("tool"), limit=SUGGESTED)}),
        "rule": sorted(rules),
        "decider": sorted(criteria.who_decided().values_list("username", flat=True)),
    }


def _criteria(filters: Filters) -> list[Criterion] | None:
    """None if a filter names something that no request has."""
    found: list[Criterion | None] = []
    if filters.subject:
        found.append(criteria.on_subject(Digests(current_gate()).subject(filters.subject)))
    if filters.customer:
        found.append(criteria.of_customer(Digests(current_gate()).customer(filters.customer)))
    if filters.decider:
        found.append(criteria.decided_by(filters.decider))
    if filters.rule:
        found.append(criteria.under_rule(filters.rule))
    if filters.over or filters.up_to:
        found.append(criteria.between(filters.over, filters.up_to))
    if filters.tool:
        found.append(criteria.of_tool(filters.tool))
    if filters.outcome:
        found.append(criteria.by_kind(OUTCOMES[filters.outcome]))
    found.append(Criterion(since=filters.since, until=filters.before and filters.before - timedelta.resolution))
    return None if None in found else list(filter(None, found))


def _time_of(seq: int) -> datetime | None:
    return Request.objects.filter(seq__lte=seq).order_by("-seq").values_list("created_at", flat=True).first()


def _page(actor: Actor, seqs: list[int], *, has_newer: bool, has_older: bool) -> Page:
    shown = listed(actor=actor, seqs=seqs)
    newer = shown[0].request.seq if shown and has_newer else None
    return Page(shown, newer, shown[-1].request.seq if shown and has_older else None)
