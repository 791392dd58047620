"""Log an attempt on a request that was forbidden or came too late."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from approvals.actions import changes
from approvals.actions.authority import present_authority
from approvals.actions.transaction import Action, action
from approvals.actors import Actor
from approvals.errors import Conflict, Forbidden, Refused
from approvals.models import Request
from approvals.queries.requests import why_not_vouch
from approvals.values import Json


def record_refusal(refusal: Refused, *, actor: Actor, request_id: UUID, attempt: Json, words: Json) -> None:
    """Call it once the attempt's own action has ended, or it would be undone with it."""
    with action() as act:
        data = attempt | {"refusal": str(refusal)}
        changes.record(act, changes.load(request_id), "decision.refused", actor=actor, data=data, content=words)


@contextmanager
def vouching(actor: Actor, request_id: UUID, *, answer: str, words: Json) -> Iterator[tuple[Action, Request, Actor]]:
    """An action for someone who may vouch for the request, with their present authority. A refusal is logged."""
    try:
        with action() as act:
            request = changes.load(request_id)
            actor, _ = present_authority(actor)
            if why := why_not_vouch(actor, request):
                raise Forbidden(why)
            yield act, request, actor
    except (Forbidden, Conflict) as refusal:
        record_refusal(refusal, actor=actor, request_id=request_id, attempt={"answer": answer}, words=words)
        raise
