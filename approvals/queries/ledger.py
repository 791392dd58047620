"""What earlier requests add up to, for running totals and caps."""

from datetime import datetime, timedelta
from functools import cached_property
from uuid import UUID

from django.db.models import Q, QuerySet, Sum

from approvals import limits, states
from approvals.models import Event, Request
from approvals.models.fields import has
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
        allowed = self._before(timedelta(hours=rule.cap.hours)).filter(
            has("rules", rule.name), automatic=True, currency=self._request.currency
        )
        if rule.cap.per == "customer":
            allowed = allowed.filter(customer_key=self._request.customer_key)
        return int(allowed.aggregate(total=Sum("amount_minor", default=0))["total"])

    @cached_property
    def _running_totals(self) -> dict[str, int]:
        earlier = self._before(limits.RUNNING_TOTAL)
        if self._request.subject_key:
            earlier = earlier.filter(subject_key=self._request.subject_key)
        elif self._request.customer_key:
            earlier = earlier.filter(customer_key=self._request.customer_key)
        else:
            return {}
        return {
            currency: int(total) for currency, total in earlier.values_list("currency").annotate(Sum("amount_minor"))
        }

    def _before(self, period: timedelta) -> QuerySet[Request]:
        return Request.objects.filter(
            Q(status__in=states.COUNTED) | Q(late_outcome=states.Status.SUCCEEDED),
            tool=self._request.tool,
            amount_minor__gt=0,
            created_at__gt=self._request.created_at - period,
            arguments_seq__lt=self._request.arguments_seq,
        ).exclude(id=self._request.id)


def calls_since(*, tool: str, since: datetime, customer_key: str, run_id: UUID) -> int:
    """How often a tool has reached policy for a customer, or in a run that has none."""
    whose = {"customer_key": customer_key} if customer_key else {"run_id": run_id}
    names = ("call.allowed", "request.submitted")
    return Event.objects.filter(tool=tool, name__in=names, time__gt=since, **whose).count()
