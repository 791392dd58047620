"""Log an attempt on a request that was forbidden or came too late."""

from uuid import UUID

from approvals.actions import changes
from approvals.actions.transaction import action
from approvals.actors import Actor
from approvals.errors import Refused
from approvals.values import Json


def record_refusal(refusal: Refused, *, actor: Actor, request_id: UUID, attempt: Json, words: Json) -> None:
    """Call it once the attempt's own action has ended, or it would be undone with it."""
    with action() as act:
        data = attempt | {"refusal": str(refusal)}
        changes.record(act, changes.load(request_id), "decision.refused", actor=actor, data=data, content=words)
