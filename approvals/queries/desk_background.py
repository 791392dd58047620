"""What a card tells beyond its request's own row."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals import limits, states
from approvals.actors import Actor
from approvals.models import Event, Request
from approvals.queries.holds import holds_on
from approvals.queries.requests import is_in_audience
from approvals.states import Status

RELATED = 10
NEIGHBOURS = 200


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


@dataclass(frozen=True)
class Neighbours:
    """The requests whose cards may tell of a given one, with their audiences."""

    found: list[tuple[UUID, list[str]]]

    def seen_by(self, actor: Actor) -> list[str]:
        """Their ids, or "*" if there are too many to name."""
        if len(self.found) > NEIGHBOURS:
            return ["*"]
        return [str(request_id) for request_id, audience in self.found if is_in_audience(actor, audience)]


def neighbours_of(*, request: Request) -> Neighbours:
    keys: list[tuple[str, object]] = [("subject_key", request.subject_key)]
    for hold in request.holds.values("subject_key", "customer_key", "conversation_key"):
        keys += hold.items()
    near = Request.objects.filter(Q(Q(pk__in=[]), *(key for key in keys if key[1]), _connector=Q.OR))
    if not request.late_outcome:
        near = near.filter(status__in=states.NEEDS_A_PERSON)
    return Neighbours(list(near.exclude(id=request.id).values_list("id", "audience")[: NEIGHBOURS + 1]))


def background_of(*, request: Request) -> Background:
    """Not scoped, because desks share it: check `is_in_audience` for each request in it."""
    now = timezone.now()
    waiting = request.status in states.NEEDS_A_PERSON
    held = request.status == Status.BLOCKED or (request.status == Status.PENDING and not request.tool_spec.read_only)
    same = Request.objects.filter(Q(subject_key=request.subject_key) if request.subject_key else Q(id=request.id))
    telling = same.filter(status__in=(*states.COUNTED, Status.DECLINED, Status.RETURNED))
    holders = Request.objects.filter(id__in=[hold.request_id for hold in holds_on(request, now=now)])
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
