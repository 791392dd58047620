"""What each event is called in words."""

from typing import NamedTuple


class Wording(NamedTuple):
    text: str
    tone: str = "neutral"


_WORDINGS = {
    "request.submitted": Wording("{agent} proposed the call", "info"),
    "request.reached": Wording("The earlier requests of its turn ended"),
    "request.customer_wrote": Wording("The customer wrote while it waited"),
    "request.noted": Wording("{actor} added an internal note"),
    "request.escalated": Wording("Escalated, because nobody had decided in time", "warning"),
    "request.tightened": Wording("The approvals that it needs were brought up to date", "warning"),
    "request.amended": Wording("{actor} changed the arguments", "warning"),
    "request.partly_approved": Wording("{actor} approved, and more approvals were needed", "info"),
    "request.approved": Wording("{actor} approved", "success"),
    "request.declined": Wording("{actor} declined", "danger"),
    "request.returned": Wording("{actor} sent it back", "warning"),
    "request.reopened": Wording("Went back to reviewers", "warning"),
    "request.cautioned": Wording("Marked for a fresh look, because of another request on its subject", "warning"),
    "request.blocked": Wording("Blocked by policy", "danger"),
    "request.expired": Wording("Expired without executing"),
    "request.cancelled": Wording("Cancelled by {actor}"),
    "request.rechecked": Wording("The tool’s check gave new facts"),
    "request.check_failed": Wording("The check before execution refused it", "danger"),
    "request.claimed": Wording("Execution began", "info"),
    "request.retried": Wording("Tried again with the same idempotency key", "warning"),
    "request.abandoned": Wording("Its run ended during execution", "warning"),
    "request.succeeded": Wording("Executed", "success"),
    "request.failed": Wording("Failed", "danger"),
    "request.unknown": Wording("The outcome became unknown", "warning"),
    "request.resolved": Wording("{actor} recorded what happened", "warning"),
    "request.late_outcome": Wording("The tool reported an outcome late", "warning"),
    "decision.refused": Wording("{actor} tried to {answer}, and was refused", "danger"),
    "hold.lifted": Wording("{actor} lifted the hold"),
    "call.allowed": Wording("A read was allowed"),
    "call.refused": Wording("A call was refused before it reached policy", "warning"),
    "run.started": Wording("{actor} started a run"),
    "run.replied": Wording("The agent replied"),
    "run.stopped": Wording("{actor} stopped a run"),
    "run.resumed": Wording("{actor} resumed a run"),
    "run.failed": Wording("A run failed", "danger"),
    "policy.published": Wording("{actor} published a policy", "info"),
    "switch.on": Wording("{actor} turned a switch on", "warning"),
    "switch.off": Wording("{actor} turned a switch off", "info"),
    "person.added": Wording("{actor} added a person"),
    "person.password_changed": Wording("{actor} changed their password"),
    "person.mail_on": Wording("{actor} turned on their e-mail notifications"),
    "person.mail_off": Wording("{actor} turned off their e-mail notifications"),
    "person.totp_added": Wording("{actor} turned on two-step sign-in"),
    "person.totp_removed": Wording("{actor} turned off two-step sign-in", "warning"),
    "person.totp_reset": Wording("{actor} reset a person’s two-step sign-in", "warning"),
    "person.recovery_codes_replaced": Wording("{actor} made new recovery codes"),
    "signin.succeeded": Wording("{actor} signed in"),
    "signin.failed": Wording("Someone failed to sign in as {actor}", "warning"),
    "signin.ended": Wording("{actor} signed out"),
    "person.changed": Wording("{actor} changed a person’s roles, groups or e-mail address"),
    "person.deactivated": Wording("{actor} deactivated a person", "warning"),
    "person.reactivated": Wording("{actor} reactivated a person", "warning"),
    "person.link_made": Wording("{actor} made a link that sets a person’s password", "warning"),
    "person.link_used": Wording("The password of {actor} was set through a link", "warning"),
    "customer.erased": Wording("{actor} erased a customer’s content", "warning"),
    "audit.exported": Wording("{actor} downloaded an export", "info"),
    "signing_key.changed": Wording("{actor} changed the audit log’s signing key", "warning"),
    "key.added": Wording("{actor} added a key"),
    "key.revoked": Wording("{actor} revoked a key"),
}
_ANSWERS = {
    "return": "send it back",
    "happened": "record that it happened",
    "did_not_happen": "record that it did not happen",
    "lift_hold": "lift the hold",
}


def describe(name: str, *, actor: str, agent: str = "", answer: str = "") -> Wording:
    if name not in _WORDINGS:
        return Wording(f"{name.replace('.', ' ').replace('_', ' ').capitalize()}, by {actor}")
    text, tone = _WORDINGS[name]
    proposer = f"The {agent} agent" if agent else actor
    return Wording(text.format(actor=actor, agent=proposer, answer=_ANSWERS.get(answer, answer)), tone)
