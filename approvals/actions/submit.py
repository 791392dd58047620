"""Bring a call to the gate."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from approvals import limits, states
from approvals.actions import changes, judging
from approvals.actions.transaction import Action, action
from approvals.actors import Actor, Role
from approvals.calls import Call, Origin
from approvals.models import Request
from approvals.models.rows import rows
from approvals.states import Status
from approvals.values import Json, canonical, cut, repair


def submit(
    *,
    actor: Actor,
    call: Call,
    origin: Origin,
    request_id: UUID,
    quotes: Mapping[str, Sequence[str]] | None = None,
    later: Sequence[Json] = (),
    queued: bool = False,
) -> Request | None:
    """Returns None for a read that policy allows: it may run at once, and needs only its event.

    The caller derives `request_id` from its own record of the call, so that one call can never make two requests.
    `queued` says that an earlier request of the same turn is still open.
    """
    actor.require(Role.AGENT)
    with action() as act:
        fields = {"id": request_id} | _origin_fields(act, call, origin) | judging.call_fields(act, call)
        draft = rows(Request).new(created_at=act.now, **fields)
        verdict = judging.judge_proposal(act, draft)
        if verdict.outcome == "allow" and call.spec.read_only:
            act.record(
                "call.allowed",
                actor=actor,
                data={"policy_version": act.gate.policy_version, "rules": verdict.rules},
                content={"customer": call.customer, "arguments": call.arguments},
                tool=draft.tool,
                run_id=draft.run_id,
                customer_key=draft.customer_key,
            )
            return None

        if verdict.outcome == "allow":
            fields |= judging.grounds(act, verdict) | changes.approval(act, queued=queued) | {"automatic": True}
        elif verdict.outcome == "review":
            fields |= judging.asking(act, draft, verdict)
        else:
            fields |= judging.blocking(act, verdict)
        quoted = {source: [cut(text, limits.QUOTE_CHARS) for text in texts] for source, texts in (quotes or {}).items()}
        return changes.create(act, actor=actor, quotes=quoted, later=list(later), queued=queued, **fields)


def turn_away(*, actor: Actor, tool: str, arguments: object, customer: str, run_id: UUID, error: str) -> None:
    """Log a call that never reached policy: its arguments were wrong, or its own check refused it."""
    with action() as act:
        act.record(
            "call.refused",
            actor=actor,
            content={"customer": customer, "arguments": arguments, "error": error},
            tool=repair(tool[: limits.NAME_CHARS]),
            run_id=run_id,
            customer_key=act.digests.customer(customer),
        )


def add_customer_message(*, actor: Actor, run_id: UUID, text: str) -> None:
    """Show whoever decides what the customer wrote during the wait."""
    with action() as act:
        for request in Request.objects.filter(run_id=run_id, status__in=(*states.UNCLAIMED, Status.UNKNOWN)):
            later = [*request.later, {"at": act.now.isoformat(), "text": text}]
            changes.change(act, request, "request.customer_wrote", actor=actor, later=later)


def _origin_fields(act: Action, call: Call, origin: Origin) -> Json:
    conversation = str(origin.run_id or "") or (
        origin.conversation and canonical([origin.service, origin.conversation])
    )
    return {
        "service": origin.service,
        "run_id": origin.run_id,
        "conversation": origin.conversation,
        "conversation_key": act.digests.of("conversation", conversation),
        "body_key": origin.body_key,
        "started_by_id": origin.started_by_id,
        "agent": call.agent,
        "tool": call.spec.name,
        "spec": call.spec.to_json(),
        "customer": call.customer,
        "customer_key": act.digests.customer(call.customer),
    } | ({"untrusted": list(origin.untrusted)} if origin.untrusted else {})
