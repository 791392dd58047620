"""What waits for a reviewer, a page at a time."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from math import ceil, floor
from uuid import UUID

from babel.numbers import get_currency_precision, list_currencies
from django.db.models import Q, QuerySet

from approvals import states
from approvals.actors import Actor, Role
from approvals.errors import Invalid
from approvals.models import Request
from approvals.models.fields import has
from approvals.queries.requests import in_audience, visible_requests
from approvals.states import Status

PAGE = 50
COUNT_UP_TO = 1_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_UNUSUAL_PLACES = {code: places for code in sorted(list_currencies()) if (places := get_currency_precision(code)) != 2}


@dataclass(frozen=True, kw_only=True)
class Filters:
    search: str = ""
    tool: str = ""
    group: str = ""
    least: Decimal | None = None
    most: Decimal | None = None
    """Like `least`, in the major unit of each request's own currency."""

    @property
    def count(self) -> int:
        """How many are set, the search aside."""
        return sum(value not in ("", None) for value in (self.tool, self.group, self.least, self.most))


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


def queue_page(*, actor: Actor, after: str = "", filters: Filters | None = None) -> tuple[list[Request], bool]:
    """The requests that follow the rank `after`, and whether there are more."""
    expiry, seq = _read_rank(after) if after else (_EPOCH, 0)
    mine = _for(actor).filter(_matching(filters or Filters()))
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
        oldest=_oldest(actor) if count else None,
        waiting_for_others=not count and Request.objects.filter(status__in=states.NEEDS_A_PERSON).exists(),
    )


def waiting_tools(*, actor: Actor) -> set[str]:
    """Those of the most urgent requests, so that the cost has a ceiling."""
    pending = _for(actor).filter(status=Status.PENDING).order_by("expires_at", "seq")
    return set(pending.values_list("tool", flat=True)[:COUNT_UP_TO])


def requests_by_id(*, actor: Actor, ids: Collection[UUID]) -> list[Request]:
    return list(visible_requests(actor).filter(id__in=ids))


def request_for_all_desks(*, request_id: str) -> Request:
    """Not scoped, because desks share it: check `is_in_audience` for each."""
    return Request.objects.get(id=request_id)


def _for(actor: Actor) -> QuerySet[Request]:
    actor.require(Role.REVIEWER)
    return Request.objects.filter(in_audience(actor))


def _oldest(actor: Actor) -> datetime | None:
    """One status at a time. Asked for both, PostgreSQL reads the history from its start until it meets one."""
    times = _for(actor).order_by("created_at").values_list("created_at", flat=True)
    return min(filter(None, (times.filter(status=status).first() for status in states.NEEDS_A_PERSON)), default=None)


def _matching(filters: Filters) -> Q:
    match = Q(tool=filters.tool) if filters.tool else Q()
    if filters.group:
        match &= Q(has("audience", filters.group))
    for word in filters.search.split()[:5]:
        match &= Q(subject__icontains=word) | Q(customer__icontains=word) | Q(tool__icontains=word)
    if filters.least is not None or filters.most is not None:
        priced = ~Q(currency__in=list(_UNUSUAL_PLACES)) & _within(filters, places=2)
        for places in set(_UNUSUAL_PLACES.values()):
            codes = [code for code, its in _UNUSUAL_PLACES.items() if its == places]
            priced |= Q(currency__in=codes) & _within(filters, places=places)
        match &= priced
    return match


def _within(filters: Filters, *, places: int) -> Q:
    low = Q() if filters.least is None else Q(amount_minor__gte=ceil(filters.least.scaleb(places)))
    high = Q() if filters.most is None else Q(amount_minor__lte=floor(filters.most.scaleb(places)))
    return low & high


def _read_rank(text: str) -> tuple[datetime, int]:
    try:
        expiry, seq = text[:30].split("-")
        return _EPOCH + int(expiry) * _TICK, int(seq)
    except (ValueError, OverflowError):
        raise Invalid("This link does not name a place in the queue. Open the desk again.") from None
