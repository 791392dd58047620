"""The holds that bear on a request."""

from datetime import datetime
from typing import Any

from django.db.models import CharField, DateTimeField, Q, QuerySet

from approvals import limits
from approvals.models import Hold, Request
from approvals.models.rows import rows
from approvals.models.statements import Query, Slot


def holds_on(request: Request, *, now: datetime) -> list[Hold]:
    """Standing holds in its conversation, and recent ones on its subject or customer."""
    found = _standing(
        conversation=request.conversation_key or None,
        subject=request.subject_key or None,
        customer=request.customer_key or None,
        since=now - limits.HOLD,
    )
    return list(map(rows(Hold).instance, found))


@Query
def _standing() -> "QuerySet[Any, Any]":
    recent = Q(created_at__gt=Slot("since", DateTimeField()))
    bearing = (
        Q(conversation_key=Slot("conversation", CharField()))
        | (recent & Q(subject_key=Slot("subject", CharField())))
        | (recent & Q(customer_key=Slot("customer", CharField())))
    )
    return Hold.objects.filter(bearing, lifted_at=None).values_list(*rows(Hold).names)
