"""A person's answer to a request."""

from dataclasses import dataclass
from uuid import UUID

from approvals import limits, quorum, replies
from approvals.actions import changes, judging, recall
from approvals.actions.amend import apply_amendment, prepare_amendment
from approvals.actions.authority import present_authority
from approvals.actions.deadlines import refuse_if_expired
from approvals.actions.holds import set_hold
from approvals.actions.refusals import record_refusal
from approvals.actions.transaction import Action, action
from approvals.actors import Actor
from approvals.calls import Call
from approvals.errors import Conflict, Forbidden, Invalid, Overtaken
from approvals.models import Answer, Decision, HoldKind, Request, User
from approvals.models.rows import rows
from approvals.queries.requests import why_not_answer, why_not_approve, why_not_vouch
from approvals.quorum import Approver
from approvals.states import Status
from approvals.values import Json, check_text


@dataclass(frozen=True)
class _Attempt:
    answer: Answer
    revision: int
    reason: str
    note: str
    viewed_ms: int | None

    @property
    def words(self) -> Json:
        return {name: text for name, text in (("reason", self.reason), ("note", self.note)) if text}


def decide(
    *,
    actor: Actor,
    request_id: UUID,
    answer: Answer,
    revision: int,
    reason: str = "",
    note: str = "",
    arguments: Json | None = None,
    viewed_ms: int | None = None,
) -> Request:
    """The model reads `reason`; `note` stays inside. An attempt that is forbidden or too late is logged as well."""
    attempt = _Attempt(
        answer=answer,
        revision=revision,
        reason=check_text(reason, name="The reason", limit=limits.REASON_CHARS).strip(),
        note=check_text(note, name="The note", limit=limits.REASON_CHARS).strip(),
        viewed_ms=viewed_ms,
    )
    try:
        amendment = None
        if arguments:
            seen = changes.load(request_id)
            _require_open_to(actor, seen, attempt)
            if answer != Answer.APPROVE:
                raise Invalid("Arguments can be changed only when approving.")
            amendment = prepare_amendment(seen, arguments)
        with action() as act:
            request = changes.load(request_id)
            actor, user = present_authority(actor)
            _require_open_to(actor, request, attempt)
            refuse_if_expired(act, request)
            if answer == Answer.APPROVE:
                _approve(act, request, actor, user, attempt, amendment)
            else:
                _turn_down(act, request, actor, user, attempt)
            return request
    except (Forbidden, Conflict) as refusal:
        tried = {"answer": answer, "revision": revision}
        record_refusal(refusal, actor=actor, request_id=request_id, attempt=tried, words=attempt.words)
        raise


def add_note(*, actor: Actor, request_id: UUID, note: str) -> None:
    """An internal note, which never reaches an agent."""
    check_text(note, name="The note", limit=limits.REASON_CHARS, required=True)
    with action() as act:
        request = changes.load(request_id)
        actor, _ = present_authority(actor)
        if why := why_not_answer(actor, request):
            raise Forbidden(why)
        changes.record(act, request, "request.noted", actor=actor, content={"note": note.strip()})


def _require_open_to(actor: Actor, request: Request, attempt: _Attempt) -> None:
    why_not = why_not_vouch if attempt.answer == Answer.APPROVE else why_not_answer
    if why := why_not(actor, request):
        raise Forbidden(why)
    if request.status != Status.PENDING:
        raise Conflict(_already(request))
    if request.revision != attempt.revision:
        raise Conflict(f"This request is at revision {request.revision}, not {attempt.revision}. Look at it again.")


def _already(request: Request) -> str:
    if not request.decided_by or request.status in (Status.EXPIRED, Status.CANCELLED, Status.BLOCKED):
        return f"This request is already {request.status}."
    verb = {Status.DECLINED: "declined", Status.RETURNED: "sent back"}.get(Status(request.status), "approved")
    return f"{request.decided_by} already {verb} this request."


def _approve(
    act: Action, request: Request, actor: Actor, user: User, attempt: _Attempt, amendment: Call | None
) -> None:
    if amendment:
        apply_amendment(act, request, amendment, actor=actor, reason=attempt.reason)
    else:
        _bring_up_to_date(act, request, actor)

    approvers = [*request.approvers, Approver(user=user.pk, name=actor.name, groups=sorted(actor.groups))]
    fields: Json = {"approvers": approvers}
    event = "request.partly_approved"
    if not quorum.unmet(request.requirements, approvers):
        fields |= changes.approval(act, queued=request.queued) | {"decided_by": actor.name}
        event = "request.approved"
    _write_decision(act, request, event, actor, user, attempt, fields, amended=amendment is not None)


def _bring_up_to_date(act: Action, request: Request, actor: Actor) -> None:
    """Apply today's policy and authority, then see whether this approval would still count."""
    fields = judging.tightening(act, request, judging.judge_again(act, request))
    if (approvers := judging.still_eligible(request.approvers)) != request.approvers:
        fields["approvers"] = approvers
    if fields:
        changes.change(act, request, "request.tightened", **fields)
    if why := why_not_approve(actor, request):
        raise Overtaken(why)


def _turn_down(act: Action, request: Request, actor: Actor, user: User, attempt: _Attempt) -> None:
    if not attempt.reason:
        raise Invalid("A reason is required: it is what the model reads.")
    declined = attempt.answer == Answer.DECLINE
    status = Status.DECLINED if declined else Status.RETURNED
    fields = {
        "status": status,
        "decided_at": act.now,
        "decided_by": actor.name,
        "reason": attempt.reason,
        "message": replies.declined(attempt.reason) if declined else replies.returned(attempt.reason),
    }
    set_hold(act, request, HoldKind.DECLINED if declined else HoldKind.RETURNED)
    if declined:
        recall.block_twins(act, request)
        recall.recall_others(act, request, recall.DECLINED, actor=actor)
        # One of those may have been ahead of this one in its turn.
        request.refresh_from_db(fields=["queued"])
    _write_decision(act, request, f"request.{status}", actor, user, attempt, fields)


def _write_decision(
    act: Action,
    request: Request,
    event: str,
    actor: Actor,
    user: User,
    attempt: _Attempt,
    fields: Json,
    *,
    amended: bool = False,
) -> None:
    decision = {
        "answer": attempt.answer,
        "revision": request.revision,
        "amended": amended,
        "new_authority": user.authority_since > request.created_at,
        "viewed_ms": attempt.viewed_ms,
    }
    row = rows(Decision).new(seq=act.next_seq, request_id=request.id, user_id=user.pk, created_at=act.now, **decision)
    act.writes.append(rows(Decision).inserting(row))
    data = {"decision": decision, "policy_version": act.gate.policy_version}
    deciders = sorted({*request.deciders, str(user.pk)})
    changes.change(act, request, event, actor=actor, data=data, content=attempt.words, deciders=deciders, **fields)
