"""Set and lift the holds that make a decline stick."""

from dataclasses import replace
from uuid import UUID

from approvals import limits
from approvals.actions import changes
from approvals.actions.refusals import vouching
from approvals.actions.transaction import Action
from approvals.actors import Actor
from approvals.errors import Conflict
from approvals.models import Hold, HoldKind, Request
from approvals.values import check_text


def set_hold(act: Action, request: Request, kind: HoldKind) -> None:
    """On the call as it stands and, if a reviewer changed it, as the model proposed it."""
    # Sending back invites another try, so it reaches no further than its own conversation.
    wide = kind != HoldKind.RETURNED
    calls = [request.call]
    if request.proposed is not None:
        calls.append(replace(request.call, arguments=request.proposed))
    for target_key, subject in {act.digests.target(call): call.subject for call in calls}.items():
        Hold.objects.create(
            request=request,
            kind=kind,
            conversation_key=request.conversation_key,
            subject_key=act.digests.subject(subject) if wide else "",
            customer_key=request.customer_key if wide else "",
            target_key=target_key,
            created_at=act.now,
        )


def lift_hold(*, actor: Actor, request_id: UUID, reason: str) -> None:
    check_text(reason, name="The reason", limit=limits.REASON_CHARS, required=True)
    with vouching(actor, request_id, answer="lift_hold", words={"note": reason}) as (act, request, person):
        if not request.holds.filter(lifted_at=None).update(lifted_at=act.now):
            raise Conflict("This request has no hold to lift.")
        changes.record(act, request, "hold.lifted", actor=person, content={"note": reason})
