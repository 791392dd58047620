"""What earlier requests add up to, for running totals and caps."""

from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any
from uuid import UUID

from django.db.models import BigIntegerField, CharField, DateTimeField, Q, QuerySet, Sum, UUIDField

from approvals import limits, states
from approvals.models import Event, Request
from approvals.models.fields import has
from approvals.models.statements import Query, Slot
from approvals.policy.document import Rule


class RequestLedger:
    """Read under the gate's lock, so that what it counts cannot be spent twice."""

    def __init__(self, request: Request) -> None:
        self._request = request

    def earlier(self) -> int | None:
        totals = self._running_totals
        return None if totals.keys() - {self._request.currency} else totals.get(self._request.currency, 0)

    def spent(self, rule: Rule) -> int:
        assert rule.cap is not None
        request = self._request
        allowed = _counted(request.created_at - timedelta(hours=rule.cap.hours), request.arguments_seq, request.id)
        allowed = allowed.filter(has("rules", rule.name), automatic=True, currency=request.currency)
        whose = {"customer_key": request.customer_key} if rule.cap.per == "customer" else {"tool": request.tool}
        return sum(minor for tool, _, minor in _sums(allowed.filter(**whose)) if tool == request.tool)

    @cached_property
    def _running_totals(self) -> dict[str, int]:
        request = self._request
        if not (key := request.subject_key or request.customer_key):
            return {}
        totals = _subject_totals if request.subject_key else _customer_totals
        since = request.created_at - limits.RUNNING_TOTAL
        found = totals(key=key, since=since, before=request.arguments_seq, besides=request.id)
        return {currency: minor for tool, currency, minor in found if tool == request.tool}


def _counted(since: datetime | Slot, before: int | Slot, besides: UUID | Slot) -> QuerySet[Request]:
    return Request.objects.filter(
        Q(status__in=states.COUNTED) | Q(late_outcome=states.Status.SUCCEEDED),
        ~Q(id=besides),
        amount_minor__gt=0,
        created_at__gt=since,
        arguments_seq__lt=before,
    )


def _sums(requests: QuerySet[Request]) -> "QuerySet[Any, Any]":
    """For every tool, because a database that is given one may read all of that tool's day to find one customer's."""
    return requests.values_list("tool", "currency").annotate(Sum("amount_minor"))


def _totals_by(column: str) -> "QuerySet[Any, Any]":
    counted = _counted(Slot("since", DateTimeField()), Slot("before", BigIntegerField()), Slot("besides", UUIDField()))
    return _sums(counted.filter(**{column: Slot("key", CharField())}))


_subject_totals = Query(partial(_totals_by, "subject_key"))
_customer_totals = Query(partial(_totals_by, "customer_key"))


def calls_since(*, tool: str, since: datetime, customer_key: str, run_id: UUID) -> int:
    """How often a tool has reached policy for a customer, or in a run that has none."""
    whose = {"customer_key": customer_key} if customer_key else {"run_id": run_id}
    names = ("call.allowed", "request.submitted")
    return Event.objects.filter(tool=tool, name__in=names, time__gt=since, **whose).count()
