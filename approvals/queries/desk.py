"""What waits for a reviewer, a page at a time."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals import states
from approvals.actors import Actor, Role
from approvals.errors import Invalid
from approvals.models import Request
from approvals.queries.requests import in_audience, visible_requests
from approvals.states import Status

PAGE = 50
COUNT_UP_TO = 1_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


@dataclass(frozen=True)
class Summary:
    count: int
    capped: bool
    oldest: datetime | None
    waiting_for_others: bool


def rank(request: Request) -> str:
    """A request's place in the queue, as text that sorts. An unknown outcome has no expiry, so it comes first."""
    expiry = (request.expires_at - _EPOCH) // _TICK if request.expires_at else 0
    return f"{expiry:017}-{request.seq:012}"


def queue_page(*, actor: Actor, after: str = "", search: str = "") -> tuple[list[Request], bool]:
    """The requests that follow the rank `after`, and whether there are more."""
    expiry, seq = _read_rank(after) if after else (_EPOCH, 0)
    mine = _for(actor)
    for word in search.split()[:5]:
        mine = mine.filter(Q(subject__icontains=word) | Q(customer__icontains=word) | Q(tool__icontains=word))

    found: list[Request] = []
    if expiry == _EPOCH:
        found += mine.filter(status=Status.UNKNOWN, seq__gt=seq).order_by("seq")[: PAGE + 1]
    pending = mine.filter(status=Status.PENDING, expires_at__gte=expiry).exclude(expires_at=expiry, seq__lte=seq)
    found += pending.order_by("expires_at", "seq")[: PAGE + 1 - len(found)]
    return found[:PAGE], len(found) > PAGE


def summarise(*, actor: Actor) -> Summary:
    mine = _for(actor).filter(status__in=states.NEEDS_A_PERSON)
    count = mine[: COUNT_UP_TO + 1].count()
    return Summary(
        count=min(count, COUNT_UP_TO),
        capped=count > COUNT_UP_TO,
        oldest=mine.order_by("created_at").values_list("created_at", flat=True).first() if count else None,
        waiting_for_others=not count and Request.objects.filter(status__in=states.NEEDS_A_PERSON).exists(),
    )


def requests_by_id(*, actor: Actor, ids: Collection[UUID]) -> list[Request]:
    return list(visible_requests(actor).filter(id__in=ids))


def request_for_all_desks(*, request_id: str) -> Request:
    """Not scoped, because desks share it: check `is_in_audience` for each."""
    return Request.objects.get(id=request_id)


def _for(actor: Actor) -> QuerySet[Request]:
    actor.require(Role.REVIEWER)
    return Request.objects.filter(in_audience(actor))


def _read_rank(text: str) -> tuple[datetime, int]:
    try:
        expiry, seq = text[:30].split("-")
        return _EPOCH + int(expiry) * _TICK, int(seq)
    except (ValueError, OverflowError):
        raise Invalid("This link does not name a place in the queue. Open the desk again.") from None
