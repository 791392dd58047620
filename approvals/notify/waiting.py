"""What mail and Slack tell of: requests that came to need a person, and still do."""

from django.conf import settings
from django.db.models import Max, QuerySet
from django.urls import reverse

from approvals import states
from approvals.models import Event, Request

EVENTS = tuple(f"request.{name}" for name in ("submitted", "reopened", "amended", "tightened", "escalated", "unknown"))
_COLUMNS = ("status", "tool", "amount_minor", "currency", "started_by", "audience", "requirements", "approvers")


def still_waiting(news: QuerySet[Event]) -> dict[Request, int]:
    """Each with the number of its latest event among these, oldest first. No customer's content is read."""
    latest = dict(news.order_by().values_list("request_id").annotate(Max("seq")))
    waiting = Request.objects.filter(status__in=states.NEEDS_A_PERSON, id__in=news.values("request_id"))
    return {request: latest[request.id] for request in waiting.only(*_COLUMNS).order_by("seq")}


def headline(requests: list[Request]) -> str:
    unknown = sum(request.status == states.Status.UNKNOWN for request in requests)
    parts = []
    if pending := len(requests) - unknown:
        parts.append("1 request needs a decision" if pending == 1 else f"{pending:,} requests need a decision")
    if unknown:
        parts.append(
            "1 unknown outcome needs checking" if unknown == 1 else f"{unknown:,} unknown outcomes need checking"
        )
    return ", and ".join(parts)


def link(page: str, *arguments: object) -> str:
    return f"{settings.OKAYED_URL}{reverse(page, args=arguments)}"
