"""When something new is learned about a subject, nobody's earlier look at its other requests still counts."""

from approvals.actions import changes, judging
from approvals.actions.transaction import Action
from approvals.actors import Actor
from approvals.models import Request
from approvals.states import UNCLAIMED, Status
from approvals.values import canonical

DECLINED = "Another request on this subject has been declined since this one was made."
PAID_AFTER_ALL = "An earlier call on this subject, recorded as not having happened, took effect after all."


def recall_others(act: Action, cause: Request, why: str, *, actor: Actor) -> None:
    """Each unclaimed side effect on the same subject starts a new revision, with no approvals and with the reason."""
    if not cause.subject_key:
        return
    others = Request.objects.filter(subject_key=cause.subject_key, status__in=UNCLAIMED).exclude(id=cause.id)
    for request in others.order_by("seq"):
        if request.tool_spec.read_only:
            continue
        if request.status == Status.APPROVED or request.approvers:
            changes.change(act, request, "request.reopened", actor=actor, **judging.reopening(act, request, why))
        elif why not in request.why:
            warned = [*request.why, why]
            changes.change(act, request, "request.cautioned", actor=actor, why=warned, revision=request.revision + 1)


def block_twins(act: Action, declined: Request) -> None:
    """The very same call, proposed twice in one conversation, is not put to a person again."""
    if not declined.conversation_key:
        return
    twins = Request.objects.filter(
        customer_key=declined.customer_key,
        conversation_key=declined.conversation_key,
        target_key=declined.target_key,
        status__in=UNCLAIMED,
    ).exclude(id=declined.id)
    # Last first, so that none of them gets its turn on the way.
    for request in twins.order_by("-seq"):
        if canonical(request.arguments) == canonical(declined.arguments):
            changes.change(act, request, "request.blocked", **judging.blocking(act, judging.REPEAT))
