"""What a policy would have done with recent requests, next to the policy in force. Totals only."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from copy import deepcopy
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django.db.models import Count, Max, Min, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from approvals import limits, states
from approvals.actors import Actor, Role
from approvals.calls import Call, ToolSpec
from approvals.errors import Invalid
from approvals.models import Hold, Request
from approvals.money import Amount
from approvals.policy.document import Policy
from approvals.policy.rehearsal import Past, Rehearsal
from approvals.policy.tally import Replay
from approvals.queries.gate import current_gate, policy_of
from approvals.states import Status

__all__ = ["Replay", "replay"]

BATCH = 2_000
MAX_DAYS = 366
_COLUMNS = (
    *("seq", "tool", "created_at", "status", "late_outcome", "amount_minor", "currency", "customer", "agent"),
    *("subject_key", "customer_key", "conversation_key", "body_key", "arguments", "proposed", "untrusted"),
)


def replay(*, actor: Actor, policy: Policy, days: int = 30, tools: Collection[str] | None = None) -> Iterator[Replay]:
    """The totals so far after each batch. There is always at least one, and the last is final."""
    actor.require(Role.ADMIN)
    if not 1 <= days <= MAX_DAYS:
        raise Invalid(f"A replay covers 1 to {MAX_DAYS} days, not {days}.")
    since, in_force = timezone.now() - timedelta(days=days), policy_of(current_gate())
    requests = Request.objects.filter(created_at__gte=since)
    if tools is not None:
        requests = requests.filter(tool__in=tools)
    span = requests.aggregate(total=Count("*"), first=Min("seq"), last=Max("seq"))
    totals = Replay(days=days, total=span["total"])
    if not totals.total:
        yield totals
        return

    holds, spec_of = _Holds(since), cache(lambda text: ToolSpec.from_json(json.loads(text)))
    old, new = cache(lambda tool: Rehearsal(in_force)), cache(lambda tool: Rehearsal(policy))
    changed = {name for name in in_force.tools | policy.tools if in_force.tools.get(name) != policy.tools.get(name)}
    described = {name: spec for name in changed if (spec := policy.describe(name)) != in_force.describe(name)}
    # Paged by arrival, not by time: with that filter, a database may sort the whole period for every batch.
    rows = Request.objects.annotate(spec_text=Cast("spec", TextField())).order_by("seq")
    rows = rows if tools is None else rows.filter(tool__in=tools)
    conditions = [rule.when or "" for either in (in_force, policy) for t in either.tools.values() for rule in t.rules]
    columns = (*_COLUMNS, "spec_text", *(["facts"] if any("facts" in when for when in conditions) else []))
    after = span["first"] - 1
    while after < span["last"]:
        batch = rows.filter(seq__gt=after, seq__lte=span["last"]).values_list(*columns, named=True)
        for row in batch[:BATCH]:
            after = row.seq
            if row.created_at < since:
                continue
            if row.tool not in changed:
                totals.done += 1
            else:
                past = _past(row, spec_of(row.spec_text), held=bool(row.untrusted) or holds.stood(row))
                seen_anew = _as(past, described[row.tool]) if row.tool in described else past
                totals.count(seen_anew, old(row.tool).judge(past), new(row.tool).judge(seen_anew))
        yield deepcopy(totals)


def _past(row: Any, spec: ToolSpec, *, held: bool) -> Past:
    """The call as the agent proposed it, before any amendment."""
    arguments = row.arguments if row.proposed is None else row.proposed
    call = Call(
        spec=spec,
        arguments=arguments,
        facts=getattr(row, "facts", {}),
        customer=row.customer,
        agent=row.agent,
        from_elsewhere=bool(row.body_key),
    )
    if row.proposed is None:
        # The stored amount is quicker to read than the arguments, and outlasts their erasure.
        vars(call)["amount"] = None if row.amount_minor is None else Amount(row.amount_minor, row.currency)
    return Past(
        call=call,
        at=row.created_at.timestamp(),
        subject_key=row.subject_key,
        customer_key=row.customer_key,
        held=held,
        counted=row.status in states.COUNTED or row.late_outcome == Status.SUCCEEDED,
        failed=(row.late_outcome or row.status) == Status.FAILED,
        declined=row.status == Status.DECLINED,
    )


def _as(past: Past, spec: ToolSpec) -> Past:
    """The same request under a new description of its tool. An amount that cannot be read counts as missing."""
    call = replace(past.call, spec=spec)
    try:
        _ = call.amount
    except Invalid:
        vars(call)["amount"] = None
    return replace(past, call=call, subject_key=call.subject.casefold())


class _Holds:
    """When each conversation, subject and customer was under a hold."""

    def __init__(self, since: datetime) -> None:
        self._periods: dict[str, list[tuple[datetime, datetime]]] = defaultdict(list)
        now = timezone.now()
        holds = Hold.objects.exclude(lifted_at__lt=since)
        recent = holds.filter(created_at__gt=since - limits.HOLD)
        for *keys, start, lifted in recent.values_list("subject_key", "customer_key", "created_at", "lifted_at"):
            for key in filter(None, keys):
                self._periods[key].append((start, min(lifted or now, start + limits.HOLD)))
        conversations = Request.objects.filter(created_at__gte=since).exclude(conversation_key="")
        ongoing = holds.filter(conversation_key__in=conversations.values("conversation_key"))
        for key, start, lifted in ongoing.values_list("conversation_key", "created_at", "lifted_at"):
            self._periods[key].append((start, lifted or now))

    def stood(self, row: Any) -> bool:
        keys = self._periods.keys() & (row.conversation_key, row.subject_key, row.customer_key)
        return bool(keys) and any(start < row.created_at < end for key in keys for start, end in self._periods[key])
