"""Compares the ledger with what people were told and what the log says."""

from collections import Counter
from dataclasses import dataclass

from benchmarks.chaos import ledger
from benchmarks.chaos.refunds import DONE

EVENTS = {"approve": "request.approved", "decline": "request.declined"}


@dataclass
class Evidence:
    refunds: list
    lines: list
    """The ledger's."""
    runs: dict
    requests: list
    decisions: list
    resolutions: list
    events: list
    rejected: list
    """By the model server."""
    audit_errors: list
    crashes: list
    """Processes that ended without being killed, and answers that the API should never give."""


def judge(evidence):
    """Each kind of failure, with its cases. All are empty after a good run."""
    paid = ledger.payments(evidence.lines)
    logged = {(event["request_id"], event["name"], event["actor"]) for event in evidence.events}
    return {
        "double refunds": _repeated(payment["order"] for payment in paid),
        "unapproved refunds": _unapproved(evidence, paid, logged),
        "lost decisions": _lost(evidence, logged),
        "requests decided twice": _repeated(
            event["request_id"] for event in evidence.events if event["name"] in EVENTS.values()
        ),
        "outcomes that the ledger contradicts": _contradicted(evidence, paid),
        "stuck runs": [
            refund.order for refund in evidence.refunds if evidence.runs.get(refund.order, {}).get("status") != "idle"
        ],
        "conversations that the model rejected": evidence.rejected,
        "audit verify errors": evidence.audit_errors,
        "crashes": evidence.crashes,
    }


def _repeated(values):
    return [value for value, times in Counter(values).items() if times > 1]


def _unapproved(evidence, paid, logged):
    """A payment needs an approval that a reviewer really sent, of those arguments, and no decline of its order."""
    approved = {
        decision["request"]
        for decision in evidence.decisions
        if decision["answer"] == "approve" and (decision["request"], EVENTS["approve"], decision["by"]) in logged
    }
    arguments = {request["id"]: request["arguments"] for request in evidence.requests if request["id"] in approved}
    declined = {request["arguments"]["order"] for request in evidence.requests if request["status"] == "declined"}
    return [
        payment["order"]
        for payment in paid
        if arguments.get(payment["key"]) != {"order": payment["order"], "cents": payment["cents"]}
        or payment["order"] in declined
    ]


def _lost(evidence, logged):
    """Whatever was answered 200 must be in the log and in effect."""
    resolved = {request_id for request_id, name, _ in logged if name == "request.resolved"}
    status = {request["id"]: request["status"] for request in evidence.requests}

    def stands(request, by, answer, **_):
        if (request, EVENTS[answer], by) not in logged:
            return False
        if answer == "decline":
            return status.get(request) == "declined"
        return status.get(request) == "succeeded" or (status.get(request) == "failed" and request in resolved)

    return [
        *(decision["request"] for decision in evidence.decisions if decision["won"] and not stands(**decision)),
        *(found["request"] for found in evidence.resolutions if found["won"] and found["request"] not in resolved),
    ]


def _contradicted(evidence, paid):
    """A request succeeded, and its customer was told so, exactly when the money moved."""
    succeeded = {request["id"] for request in evidence.requests if request["status"] == "succeeded"}
    told = {order for order, run in evidence.runs.items() if run["reply"] == DONE}
    return sorted((succeeded ^ {line["key"] for line in paid}) | (told ^ {line["order"] for line in paid}))
