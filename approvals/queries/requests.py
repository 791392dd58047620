"""Requests, as far as the viewer may see them."""

from uuid import UUID

from django.db.models import Q, QuerySet

from approvals import quorum
from approvals.actors import Actor, Role
from approvals.errors import NotFound
from approvals.models import Request
from approvals.models.fields import has
from approvals.states import Status


def visible_requests(actor: Actor) -> QuerySet[Request]:
    if actor.has(Role.AUDITOR):
        return Request.objects.all()
    if actor.has(Role.REVIEWER):
        return Request.objects.filter(in_audience(actor))
    if actor.has(Role.AGENT):
        return Request.objects.filter(service=actor.name)
    return Request.objects.none()


def get_request(*, actor: Actor, request_id: UUID) -> Request:
    try:
        return visible_requests(actor).get(id=request_id)
    except Request.DoesNotExist:
        raise NotFound("There is no such request.") from None


def in_audience(actor: Actor) -> Q:
    return Q(Q(audience=[]), *(has("audience", group) for group in sorted(actor.groups)), _connector=Q.OR)


def is_in_audience(actor: Actor, audience: list[str]) -> bool:
    return actor.has(Role.REVIEWER) and (not audience or not actor.groups.isdisjoint(audience))


def why_not_answer(actor: Actor, request: Request) -> str | None:
    """Why this person may not decline or send back the request."""
    if not actor.has(Role.REVIEWER):
        return "Only a reviewer can decide a request."
    if not is_in_audience(actor, request.audience):
        return f"Only someone from {' or '.join(request.audience)} can decide this request."
    return None


def why_not_vouch(actor: Actor, request: Request) -> str | None:
    """Why this person may not speak for the request: approve it, record its outcome or lift its hold."""
    if request.started_by_id is not None and request.started_by_id == actor.user_id:
        return "You started this run, so another reviewer must decide it."
    return why_not_answer(actor, request)


def why_not_approve(actor: Actor, request: Request) -> str | None:
    """Why this person's approval of the present arguments would not count."""
    if (why := why_not_vouch(actor, request)) or request.status != Status.PENDING:
        return why
    needed = quorum.describe(request.requirements, request.approvers)
    if any(approver["user"] == actor.user_id for approver in request.approvers):
        return f"You have already approved this. It still needs {needed}."
    unmet = quorum.unmet(request.requirements, request.approvers)
    if not any(quorum.qualifies(actor.groups, requirement) for requirement in unmet):
        return f"This request still needs {needed}."
    return None
