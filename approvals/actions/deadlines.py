"""What happens to a request when its time comes. No deadline ever approves."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from approvals import replies
from approvals.actions import changes, judging
from approvals.actions.transaction import Action, action
from approvals.errors import Overtaken
from approvals.models import Request
from approvals.quorum import Requirement
from approvals.states import Status


def due_requests(*, limit: int) -> list[UUID]:
    now = timezone.now()
    timed = (Status.PENDING, Status.APPROVED, Status.EXECUTING)
    lapsed = Request.objects.filter(status__in=timed, expires_at__lte=now).values_list("id", flat=True)
    escalating = Request.objects.filter(escalates_at__lte=now).values_list("id", flat=True)
    return [*lapsed[:limit], *escalating[:limit]]


def apply_deadlines(*, request_id: UUID) -> None:
    with action() as act:
        request = changes.load(request_id)
        if not _lapse(act, request) and request.escalates_at and request.escalates_at <= act.now:
            _escalate(act, request)


def refuse_if_expired(act: Action, request: Request) -> None:
    """A deadline holds even when the sweeper is behind."""
    if _lapse(act, request):
        raise Overtaken("This request has expired.")


def _lapse(act: Action, request: Request) -> bool:
    if request.expires_at is None or request.expires_at > act.now:
        return False
    if request.status == Status.EXECUTING:
        cause = {"cause": "Its outcome was never reported."}
        changes.change(act, request, "request.unknown", data=cause, status=Status.UNKNOWN, expires_at=None)
    else:
        message = replies.EXPIRED if request.status == Status.PENDING else replies.UNUSED
        changes.change(act, request, "request.expired", status=Status.EXPIRED, message=message)
    return True


def _escalate(act: Action, request: Request) -> None:
    def widened(requirement: Requirement) -> Requirement:
        minutes, group = requirement["escalate_minutes"], requirement["escalate_to"]
        if not minutes or not group or request.created_at + timedelta(minutes=minutes) > act.now:
            return requirement
        return requirement | {"groups": [*requirement["groups"], group], "escalate_to": None, "escalate_minutes": None}

    requirements = [widened(requirement) for requirement in request.requirements]
    changes.change(act, request, "request.escalated", **judging.requiring(requirements, since=request.created_at))
