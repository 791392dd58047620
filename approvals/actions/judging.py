"""Put a request through policy and holds, and turn the verdict into its fields."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils.text import get_text_list

from approvals import limits, quorum, replies
from approvals.actions.changes import change
from approvals.actions.transaction import Action
from approvals.actors import Role
from approvals.calls import Call
from approvals.errors import Overtaken
from approvals.models import Hold, HoldKind, Request, User
from approvals.models.rows import rows
from approvals.policy.evaluation import Verdict, evaluate
from approvals.queries.holds import holds_on
from approvals.queries.ledger import RequestLedger
from approvals.quorum import Approver, Requirement
from approvals.states import Status
from approvals.values import Json

REPEAT = Verdict("block", lambda: ["The same call was already declined in this conversation."])
REVIEW_EVERYTHING = "An admin has switched on “review everything”."
_HELD = {
    HoldKind.DECLINED: "was declined",
    HoldKind.AMENDED: "was changed by a reviewer",
    HoldKind.RETURNED: "was sent back",
    HoldKind.DID_NOT_HAPPEN: "was interrupted",
}
HOLD_CAUTIONS = {
    (place, kind): f"An earlier request {place} {what}, so nothing is automatic."
    for place in ("in this conversation", "on this subject", "for this customer")
    for kind, what in _HELD.items()
}


def call_fields(act: Action, call: Call) -> Json:
    """The columns that follow from a call's arguments."""
    return {
        "arguments": call.arguments,
        "arguments_seq": act.next_seq,
        "facts": call.facts,
        "facts_at": act.now,
        "subject": call.subject,
        "subject_key": act.digests.subject(call.subject),
        "target_key": act.digests.target(call),
        "amount_minor": call.amount.minor if call.amount else None,
        "currency": call.amount.currency if call.amount else "",
    }


def as_if(request: Request, fields: Json) -> Request:
    """A copy to judge before anything is written."""
    return rows(Request).altered(request, fields)


def judge_proposal(act: Action, request: Request, *, new_target: bool = True) -> Verdict:
    """For new arguments, which must not be aimed anew at what was declined."""
    # Holds bear on side effects, and on what a person has been asked.
    if request.tool_spec.read_only and (verdict := _evaluate(act, request, [])).outcome == "allow":
        return verdict
    holds = holds_on(request, now=act.now)
    if new_target and request.conversation_key and any(_is_repeat(request, hold) for hold in holds):
        return REPEAT
    return _evaluate(act, request, holds)


def earlier_requirements(act: Action, request: Request) -> list[Requirement]:
    """What only an earlier, stricter policy asks of the request. An amendment does not shake it off."""
    return quorum.beyond(request.requirements, _evaluate(act, request, []).requirements)


def judge_again(act: Action, request: Request) -> Verdict:
    """For an open request. Blocks it, and raises, if policy no longer permits it."""
    # Holds only stop a call from being automatic, so they cannot change what a person was asked.
    verdict = _evaluate(act, request, holds_on(request, now=act.now) if request.automatic else [])
    if verdict.outcome == "block":
        change(act, request, "request.blocked", **blocking(act, verdict))
        raise Overtaken("Policy now blocks this request.")
    return verdict


def blocking(act: Action, verdict: Verdict) -> Json:
    message = replies.REPEATED if verdict is REPEAT else replies.BLOCKED
    return grounds(act, verdict) | {"status": Status.BLOCKED, "message": message, "automatic": False}


def grounds(act: Action, verdict: Verdict) -> Json:
    return {"policy_version": act.gate.policy_version, "rules": list(verdict.rules), "why": verdict.why}


def asking(act: Action, request: Request, verdict: Verdict, *, keeping: Sequence[Requirement] = ()) -> Json:
    """The fields of a request that waits for people afresh, whatever the verdict."""
    requirements = quorum.tighten(keeping, verdict.requirements) or [quorum.any_reviewer()]
    why = verdict.why if verdict.outcome == "review" else ["This request already needed a person."]
    return requiring(quorum.escalate(requirements, waited=act.now - request.created_at), since=request.created_at) | {
        "status": Status.PENDING,
        "policy_version": act.gate.policy_version,
        "why": [*why, *(f"“{kept['rule']}” applied when this was asked, and still does." for kept in keeping)],
        "automatic": False,
        "approvers": [],
        "wait_minutes": verdict.wait // timedelta(minutes=1),
        "expires_at": act.now + verdict.wait,
    }


def tightening(act: Action, request: Request, verdict: Verdict) -> Json:
    """What the verdict adds to an open request. Empty if it asks nothing more."""
    requirements = quorum.tighten(request.requirements, verdict.requirements)
    if requirements == request.requirements:
        return {}
    return requiring(requirements, since=request.created_at) | {
        "policy_version": act.gate.policy_version,
        "why": list(dict.fromkeys([*(request.why if request.rules else []), *verdict.why])),
    }


def reopening(act: Action, request: Request, why: str) -> Json:
    """The fields of a request that goes back to people, as a new revision that needs no less than before."""
    requirements = request.requirements or [quorum.any_reviewer()]
    return requiring(requirements, since=request.created_at) | {
        "status": Status.PENDING,
        "revision": request.revision + 1,
        "previous": {"arguments": request.arguments, "facts": request.facts},
        "automatic": False,
        "approvers": [],
        "decided_at": None,
        "decided_by": "",
        "expires_at": act.now + (timedelta(minutes=request.wait_minutes) or limits.WAIT),
        "why": list(dict.fromkeys([why, *([] if request.automatic else request.why)])),
    }


def requiring(requirements: Sequence[Requirement], *, since: datetime) -> Json:
    delays = [minutes for requirement in requirements if (minutes := requirement["escalate_minutes"])]
    return {
        "requirements": requirements,
        "rules": [name for name in dict.fromkeys(requirement["rule"] for requirement in requirements) if name],
        "audience": quorum.audience(requirements),
        "escalates_at": since + timedelta(minutes=min(delays)) if delays else None,
    }


def still_eligible(approvers: Sequence[Approver]) -> list[Approver]:
    """Each approver counts for the groups that they were in when they approved and are still in."""
    people = {user.pk: user for user in rows(User).select(id=[approver["user"] for approver in approvers])}
    return [
        Approver(user=person.pk, name=approver["name"], groups=[g for g in approver["groups"] if g in person.groups])
        for approver in approvers
        if (person := people[approver["user"]]).as_actor().has(Role.REVIEWER)
    ]


def _evaluate(act: Action, request: Request, holds: Sequence[Hold]) -> Verdict:
    call = request.call
    cautions: list[str] = []
    if not call.spec.read_only:
        cautions += dict.fromkeys(_caution(request, hold) for hold in holds)
        cautions += [_after_outside_text(request.untrusted)] if request.untrusted else []
        cautions += [REVIEW_EVERYTHING] if act.gate.review_everything else []
    return evaluate(act.policy.of(call.spec), call, RequestLedger(request), cautions)


def _after_outside_text(sources: Sequence[str]) -> str:
    return f"This conversation takes in outside text, from {get_text_list([*sources], 'and')}, so nothing is automatic."


def _is_repeat(request: Request, hold: Hold) -> bool:
    same = (hold.conversation_key, hold.target_key) == (request.conversation_key, request.target_key)
    return same and hold.kind == HoldKind.DECLINED


def _caution(request: Request, hold: Hold) -> str:
    if request.conversation_key and hold.conversation_key == request.conversation_key:
        place = "in this conversation"
    elif request.subject_key and hold.subject_key == request.subject_key:
        place = "on this subject"
    else:
        place = "for this customer"
    return HOLD_CAUTIONS[place, HoldKind(hold.kind)]
