"""Take an approved request for execution, once, or end it without executing."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from approvals import limits, quorum, replies, states
from approvals.actions import changes, judging
from approvals.actions.deadlines import refuse_if_expired
from approvals.actions.transaction import Action, action
from approvals.actors import SYSTEM, Actor
from approvals.errors import Conflict, Halted, Overtaken
from approvals.models import Request
from approvals.states import Status
from approvals.values import Json


def claim(
    *,
    actor: Actor,
    request_id: UUID,
    revision: int | None = None,
    facts: dict[str, str] | None = None,
    report_within: timedelta | None = None,
    untrusted: Sequence[str] = (),
) -> Request:
    """Returns only if the caller may now execute the request's arguments.

    `facts` are those of the check just made on `revision`. A claim not reported in `report_within` becomes unknown.
    `untrusted` names the sources of the outside text that the conversation has read by now.
    """
    with action() as act:
        request = changes.load(request_id)
        _require_approved(request, revision)
        if request.queued:
            raise Conflict("An earlier request of its turn has not ended.")
        refuse_if_expired(act, request)
        _refuse_if_halted(act, request)
        if facts is not None and facts != request.facts:
            _take_new_facts(act, request, facts)
        _require_standing_approval(act, request, untrusted)
        changes.change(
            act,
            request,
            "request.claimed",
            actor=actor,
            data={"policy_version": act.gate.policy_version},
            status=Status.EXECUTING,
            claimed_at=act.now,
            attempts=1,
            expires_at=report_within and act.now + report_within,
        )
        return request


def claim_again(*, actor: Actor, request_id: UUID) -> Request:
    """Count another attempt of an idempotent call. Policy is not asked: the money may already have moved."""
    with action() as act:
        request = changes.load(request_id)
        if request.status != Status.EXECUTING or not request.can_be_retried:
            raise Conflict("This request cannot be tried again.")
        _refuse_if_halted(act, request)
        changes.change(act, request, "request.retried", actor=actor, attempts=request.attempts + 1, expires_at=None)
        return request


def fail_check(*, actor: Actor, request_id: UUID, revision: int, message: str) -> None:
    """The check before execution refused the call."""
    with action() as act:
        request = changes.load(request_id)
        _require_approved(request, revision)
        changes.change(act, request, "request.check_failed", actor=actor, status=Status.FAILED, message=message)


def cancel_requests_of(*, actor: Actor, run_id: UUID) -> None:
    with action() as act:
        # Last first, so that none of them gets its turn on the way.
        for request in Request.objects.filter(run_id=run_id, status__in=states.UNCLAIMED).order_by("-seq"):
            changes.change(
                act, request, "request.cancelled", actor=actor, status=Status.CANCELLED, message=replies.CANCELLED
            )
        abandon_execution(actor=actor, run_id=run_id)


def abandon_execution(*, actor: Actor, run_id: UUID) -> None:
    """No worker will come back to this run, so a call in flight needs a deadline of its own."""
    with action() as act:
        for request in Request.objects.filter(run_id=run_id, status=Status.EXECUTING):
            changes.change(act, request, "request.abandoned", actor=actor, expires_at=act.now + limits.ABANDONED)


def _require_approved(request: Request, revision: int | None) -> None:
    if request.status != Status.APPROVED:
        raise Conflict(f"This request is {request.status}, so it cannot be claimed.")
    if revision not in (None, request.revision):
        raise Conflict("This request changed after it was checked.")


def _refuse_if_halted(act: Action, request: Request) -> None:
    if act.gate.halted and not request.tool_spec.read_only:
        raise Halted("An admin has halted all side effects.")


def _take_new_facts(act: Action, request: Request, facts: dict[str, str]) -> None:
    fields: Json = {"facts": facts, "facts_at": act.now}
    if request.automatic:
        changes.change(act, request, "request.rechecked", actor=SYSTEM, **fields)
        return
    if request.rechecks >= limits.RECHECKS:
        changes.change(act, request, "request.check_failed", status=Status.FAILED, message=replies.UNSETTLED)
    else:
        reopening = judging.reopening(act, request, "The facts changed after this was approved.")
        changes.change(act, request, "request.reopened", rechecks=request.rechecks + 1, **reopening | fields)
    raise Overtaken("The facts changed after this request was approved.")


def _require_standing_approval(act: Action, request: Request, untrusted: Sequence[str]) -> None:
    by_now: Json = {"untrusted": list(dict.fromkeys([*request.untrusted, *untrusted]))}
    verdict = judging.judge_again(act, judging.as_if(request, by_now))
    if request.automatic:
        if verdict.outcome == "allow":
            return
        why = "This request is no longer automatic."
        fields = judging.reopening(act, request, why) | judging.asking(act, request, verdict)
    else:
        stricter = judging.tightening(act, request, verdict)
        approvers = judging.still_eligible(request.approvers)
        draft = judging.as_if(request, stricter)
        if not quorum.unmet(draft.requirements, approvers):
            return
        why = "Policy asks for more than it did." if stricter else "Someone who approved this is no longer eligible."
        fields = stricter | judging.reopening(act, draft, why) | {"approvers": approvers}
    changes.change(act, request, "request.reopened", **fields | by_now)
    raise Overtaken(why)
