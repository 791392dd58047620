"""Record what came of an execution, or that nobody knows."""

from uuid import UUID

from approvals import limits, replies
from approvals.actions import changes, recall
from approvals.actions.holds import set_hold
from approvals.actions.refusals import vouching
from approvals.actions.transaction import Action, action
from approvals.actors import Actor
from approvals.errors import Conflict
from approvals.models import HoldKind, Request
from approvals.states import Status
from approvals.values import Json, check_text, cut


def report(*, actor: Actor, request_id: UUID, ok: bool, result: str) -> Request:
    """`ok=False` promises that this attempt had no effect. A true outcome is recorded however late it comes."""
    result = cut(result, limits.RESULT_CHARS)
    status = Status.SUCCEEDED if ok else Status.FAILED
    with action() as act:
        request = changes.load(request_id)
        overruled = request.resolved_by and not request.late_outcome
        if request.status not in (Status.EXECUTING, Status.UNKNOWN) and not overruled:
            raise Conflict(f"This request is {request.status}, so it takes no outcome.")

        fields: Json = {"result": result} if ok else {"message": result}
        if request.status != Status.EXECUTING:
            fields["late_outcome"] = status
        if not ok and request.attempts > 1 and not request.tool_spec.read_only:
            cause = "One attempt was refused, which says nothing of the other attempts."
            _unknown(act, request, actor, cause, {"result": result})
        elif request.resolved_by:
            changes.change(act, request, "request.late_outcome", actor=actor, **fields)
            if ok and request.status == Status.FAILED:
                recall.recall_others(act, request, recall.PAID_AFTER_ALL, actor=actor)
        else:
            changes.change(act, request, f"request.{status}", actor=actor, status=status, **fields)
        return request


def give_up(*, actor: Actor, request_id: UUID, cause: str, result: str = "") -> Request:
    """The money may have moved, and trying again is not safe: a person must find out."""
    with action() as act:
        request = changes.load(request_id)
        if request.status != Status.EXECUTING:
            raise Conflict(f"This request is already {request.status}.")
        _unknown(act, request, actor, cause, {"result": cut(result, limits.RESULT_CHARS)} if result else {})
        return request


def resolve_unknown(*, actor: Actor, request_id: UUID, happened: bool, note: str = "") -> Request:
    note = check_text(note, name="The note", limit=limits.REASON_CHARS).strip()
    content = {"note": note} if note else {}
    answer = "happened" if happened else "did_not_happen"
    with vouching(actor, request_id, answer=answer, words=content) as (act, request, person):
        if request.status in (Status.SUCCEEDED, Status.FAILED):
            who = request.resolved_by or "The tool"
            raise Conflict(f"{who} already recorded the outcome: {request.status}.")
        if request.status != Status.UNKNOWN:
            raise Conflict(f"This request is {request.status}, so it has no unknown outcome to record.")
        fields: Json = {"status": Status.SUCCEEDED, "result": replies.HAPPENED}
        if not happened:
            fields = {"status": Status.FAILED, "message": replies.DID_NOT_HAPPEN}
            set_hold(act, request, HoldKind.DID_NOT_HAPPEN)
        changes.change(
            act, request, "request.resolved", actor=person, content=content, resolved_by=person.name, **fields
        )
        return request


def _unknown(act: Action, request: Request, actor: Actor, cause: str, content: Json) -> None:
    fields = {"status": Status.UNKNOWN, "expires_at": None} if request.status == Status.EXECUTING else {}
    event = "request.unknown" if fields else "request.late_outcome"
    changes.change(act, request, event, actor=actor, data={"cause": cause}, content=content, **fields)
