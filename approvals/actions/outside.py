"""The gate for an agent that runs elsewhere, and so executes its own calls."""

import re
from uuid import UUID

from approvals import limits, replies, states
from approvals.actions import changes, outcomes
from approvals.actions.claim import claim
from approvals.actions.submit import submit
from approvals.actions.transaction import action
from approvals.actors import Actor, Role
from approvals.calls import Call, Origin
from approvals.errors import Conflict, Invalid, TooLarge
from approvals.models import Request
from approvals.models.rows import rows
from approvals.policy.document import TOOL_NAME, Policy
from approvals.queries.requests import get_request
from approvals.runner import runner
from approvals.states import Status
from approvals.values import Json, as_text, canonical, check_arguments, check_text


def submit_call(
    *,
    actor: Actor,
    key: str,
    tool: str,
    arguments: Json,
    customer: str = "",
    conversation: str = "",
    context: Json | str = "",
) -> tuple[Request, bool]:
    """The one request of this service's `key`, and whether it is new."""
    actor.require(Role.AGENT)
    check_text(key, name="The key", limit=limits.NAME_CHARS, required=True)
    check_text(customer, name="The customer", limit=limits.NAME_CHARS)
    check_text(conversation, name="The conversation", limit=limits.NAME_CHARS)
    if not re.fullmatch(TOOL_NAME, tool):
        raise Invalid("A tool's name is 1 to 128 of these: A-Z, a-z, 0-9 and _ . : / -")
    check_arguments(arguments)
    facts, said = ({}, context) if isinstance(context, str) else (_facts(context), "")
    check_text(said, name="The context", limit=limits.QUOTE_CHARS)
    customer, conversation = customer.strip(), conversation.strip()

    with action() as act:
        # Keyed digests outlast erasure, and give away nothing of a key or a body that names a person.
        request_id = UUID(act.digests.of("request", canonical([actor.name, key])), version=4)
        body_key = act.digests.of("body", canonical([key, tool, arguments, customer, conversation, facts, said]))
        if earlier := rows(Request).first(id=request_id):
            if earlier.body_key != body_key:
                raise Conflict("This key was already used for a different call. Give each call a key of its own.")
            return earlier, False

        _require_own_name(tool, act.policy)
        call = Call(
            spec=act.policy.describe(tool), arguments=arguments, facts=facts, customer=customer, agent=actor.name
        )
        request = submit(
            actor=actor,
            call=call,
            origin=Origin(service=actor.name, conversation=conversation, body_key=body_key),
            request_id=request_id,
            quotes={"agent": [said]} if said.strip() else None,
        )
        assert request is not None  # Only a read goes without one, and a described tool never is.
        return request, True


def claim_call(*, actor: Actor, request_id: UUID) -> Request:
    _own_request(actor, request_id)
    return claim(actor=actor, request_id=request_id, report_within=limits.REPORT_WITHIN)


def report_call(*, actor: Actor, request_id: UUID, ok: bool | None, result: str) -> Request:
    """`ok=None` says that the caller cannot tell whether the call took effect."""
    _own_request(actor, request_id)
    if ok is None:
        cause = "The agent could not tell whether it took effect."
        return outcomes.give_up(actor=actor, request_id=request_id, cause=cause, result=result)
    return outcomes.report(actor=actor, request_id=request_id, ok=ok, result=result)


def withdraw_call(*, actor: Actor, request_id: UUID) -> Request:
    """Withdrawing twice is no error, so a caller that lost the answer can ask again."""
    with action() as act:
        request = _own_request(actor, request_id)
        if request.status in states.UNCLAIMED:
            changes.change(
                act, request, "request.cancelled", actor=actor, status=Status.CANCELLED, message=replies.CANCELLED
            )
        elif request.status != Status.CANCELLED:
            raise Conflict(f"This request is {request.status}, so it cannot be withdrawn.")
        return request


def _own_request(actor: Actor, request_id: UUID) -> Request:
    actor.require(Role.AGENT)
    request = get_request(actor=actor, request_id=request_id)
    if not request.from_elsewhere:
        raise Conflict("This request belongs to a run, and Okayed executes those itself.")
    return request


def _facts(context: Json) -> dict[str, str]:
    if len(context) > limits.FACTS:
        raise TooLarge(f"The context has {len(context):,} facts; the limit is {limits.FACTS}.")
    for name in context:
        check_text(name, name="A fact's name", limit=limits.NAME_CHARS, required=True)
    return {
        name: check_text(as_text(value), name=f"context.{name}", limit=limits.FACT_CHARS)
        for name, value in context.items()
    }


def _require_own_name(tool: str, policy: Policy) -> None:
    """Another spelling of a known tool would read the same on the desk, yet escape that tool's rules."""
    defined = runner().tools()
    if tool in defined:
        raise Invalid(f"{tool} is defined in OKAYED_AGENTS, so only a run can call it. Give yours another name.")
    if tool not in policy.tools:
        for known in (*defined, *policy.tools):
            if _skeleton(known) == _skeleton(tool):
                raise Invalid(
                    f"{tool} is too like the tool {known}. Spell it exactly, or have an admin add it as a tool."
                )


def _skeleton(name: str) -> str:
    return name.lower().translate(str.maketrans("01i", "oll", "_.:/-"))
