"""What happens to a request when its time comes. No deadline ever approves."""

from uuid import UUID

from django.utils import timezone

from approvals import quorum, replies
from approvals.actions import changes, judging
from approvals.actions.transaction import Action, action
from approvals.errors import Overtaken
from approvals.models import Request
from approvals.quorum import Approver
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
    requirements = quorum.escalate(request.requirements, waited=act.now - request.created_at)
    fields = judging.requiring(requirements, since=request.created_at)
    if not quorum.unmet(requirements, request.approvers):
        # Time alone must not complete an approval, so whoever has only now come to qualify is asked again.
        def gains(approver: Approver) -> bool:
            pairs = zip(request.requirements, requirements, strict=True)
            groups = approver["groups"]
            return any(quorum.qualifies(groups, new) and not quorum.qualifies(groups, old) for old, new in pairs)

        kept = [approver for approver in request.approvers if not gains(approver)]
        fields |= {"approvers": kept, "revision": request.revision + 1}
    changes.change(act, request, "request.escalated", **fields)
