"""What a card tells beyond its request's own row."""

from dataclasses import dataclass

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals import limits, states
from approvals.models import Event, Request
from approvals.queries.holds import holds_on
from approvals.states import Status

RELATED = 10


@dataclass(frozen=True)
class Background:
    related: list[Request]
    """Others on its subject that were turned down or may move money."""
    holders: list[Request]
    """Others whose holds bear on it."""
    contradicted: list[Request]
    """Those on its subject, itself included, whose tool later contradicted the outcome that a person recorded."""
    holding: bool
    lifted: Event | None
    cause: str
    """Why its outcome is unknown."""


def background_of(*, request: Request) -> Background:
    """Not scoped, because desks share it: check `is_in_audience` for each request in it."""
    now = timezone.now()
    waiting = request.status in states.NEEDS_A_PERSON
    held = request.status == Status.BLOCKED or (request.status == Status.PENDING and not request.tool_spec.read_only)
    same = Request.objects.filter(Q(subject_key=request.subject_key) if request.subject_key else Q(id=request.id))
    telling = same.filter(status__in=(*states.COUNTED, Status.DECLINED, Status.RETURNED))
    holders = Request.objects.filter(id__in=holds_on(request, now=now).values("request_id"))
    standing = request.holds.filter(~Q(conversation_key="") | Q(created_at__gt=now - limits.HOLD), lifted_at=None)
    unknown = _latest_event(request, "request.unknown") if request.status == Status.UNKNOWN else None
    return Background(
        related=_latest(telling.exclude(id=request.id)) if waiting else [],
        holders=_latest(holders.exclude(id=request.id)) if held else [],
        contradicted=_latest(same.exclude(late_outcome="").exclude(late_outcome=F("status"))),
        holding=not waiting and standing.exists(),
        lifted=None if waiting else _latest_event(request, "hold.lifted"),
        cause=unknown.signed["data"]["cause"] if unknown else "",
    )


def _latest(requests: QuerySet[Request]) -> list[Request]:
    return list(requests.order_by("-created_at")[:RELATED])


def _latest_event(request: Request, name: str) -> Event | None:
    return Event.objects.filter(request_id=request.id, name=name).order_by("seq").last()
