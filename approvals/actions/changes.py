"""The only code that writes a request: each change is a conditional update and an event that says what it set."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from approvals import limits, states
from approvals.actions.transaction import Action
from approvals.actors import SYSTEM, Actor
from approvals.errors import Conflict, NotFound
from approvals.models import Request
from approvals.models.rows import rows
from approvals.runner import runner
from approvals.states import Status
from approvals.values import Json


def load(request_id: UUID) -> Request:
    if (request := rows(Request).first(id=request_id)) is None:
        raise NotFound("There is no such request.")
    return request


def load_all(act: Action, ids: Collection[UUID]) -> list[Request]:
    """In order of arrival. Those that this action has changed are not read again."""
    changed = [act.changed_requests[key] for key in ids if key in act.changed_requests]
    others = rows(Request).select(id=[key for key in ids if key not in act.changed_requests])
    return sorted(changed + others, key=lambda request: request.seq)


def first_open(run_id: UUID) -> Request | None:
    return rows(Request).first(run_id=run_id, closed_at=None, order_by="seq")


def create(act: Action, *, actor: Actor, **fields: Any) -> Request:
    fields |= {"seq": act.next_seq, "created_at": act.now} | _closing(act, fields["status"])
    request = rows(Request).new(**fields)
    rows(Request).insert(request)
    record(act, request, "request.submitted", actor=actor, fields=fields)
    return request


def change(
    act: Action,
    request: Request,
    event: str,
    *,
    actor: Actor = SYSTEM,
    data: Json | None = None,
    content: Json | None = None,
    **fields: Any,
) -> None:
    status = fields.get("status", request.status)
    moved = status != request.status
    if moved:
        if not states.is_legal(request.status, status):
            raise Conflict(f"This request is {request.status}, so it cannot become {status}.")
        fields |= _closing(act, status)
    fields = {name: value for name, value in fields.items() if name == "arguments" or value != getattr(request, name)}
    if fields and not rows(Request).update(fields, id=request.id, status=request.status, revision=request.revision):
        raise Conflict("This request changed in the meantime.")
    for name, value in fields.items():
        setattr(request, name, value)
    record(act, request, event, actor=actor, fields=fields, data=data, content=content)
    if moved:
        _pass_the_turn(act, request)


def record(
    act: Action,
    request: Request,
    event: str,
    *,
    actor: Actor,
    fields: Json | None = None,
    data: Json | None = None,
    content: Json | None = None,
) -> None:
    values = {name: _plain(value) for name, value in (fields or {}).items()}
    public = {name: value for name, value in values.items() if name not in Request.PERSONAL}
    personal = {name: value for name, value in values.items() if name in Request.PERSONAL}
    act.record(
        event,
        actor=actor,
        data=(data or {}) | ({"set": public} if public else {}),
        content=(content or {}) | ({"set": personal} if personal else {}),
        tool=request.tool,
        request_id=request.id,
        run_id=request.run_id,
        customer_key=request.customer_key,
    )
    act.changed_requests[request.id] = request


def approval(act: Action, *, queued: bool) -> Json:
    """The fields of an approved request. Its time to be used starts once the earlier writes of its turn have ended."""
    expires_at = None if queued else act.now + limits.USE_APPROVAL_WITHIN
    return {"status": Status.APPROVED, "decided_at": act.now, "expires_at": expires_at, "escalates_at": None}


def _closing(act: Action, status: str) -> Json:
    return {} if status in states.OPEN else {"closed_at": act.now, "expires_at": None, "escalates_at": None}


def _pass_the_turn(act: Action, request: Request) -> None:
    """A run goes on when its first open request is approved, or when none is left."""
    if request.run_id is None or request.queued:
        return
    first: Request | None = request
    if not request.is_open:
        first = first_open(request.run_id)
        if first:
            expires_at = act.now + limits.USE_APPROVAL_WITHIN if first.status == Status.APPROVED else first.expires_at
            change(act, first, "request.reached", queued=False, expires_at=expires_at)
    if first is None or first.status == Status.APPROVED:
        runner().wake(request.run_id)


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    return str(value) if isinstance(value, UUID) else value
