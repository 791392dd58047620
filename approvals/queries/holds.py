"""The holds that bear on a request."""

from datetime import datetime

from django.db.models import Q, QuerySet

from approvals import limits
from approvals.models import Hold, Request


def holds_on(request: Request, *, now: datetime) -> QuerySet[Hold]:
    """Standing holds in its conversation, and recent ones on its subject or customer."""
    recent = Q(created_at__gt=now - limits.HOLD)
    bearing = Q(pk__in=[])
    if request.conversation_key:
        bearing |= Q(conversation_key=request.conversation_key)
    if request.subject_key:
        bearing |= recent & Q(subject_key=request.subject_key)
    if request.customer_key:
        bearing |= recent & Q(customer_key=request.customer_key)
    return Hold.objects.filter(bearing, lifted_at=None)
