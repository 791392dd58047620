"""Requests as a list shows them: read from the tables, which `records.differing` compares with the log."""

from collections import defaultdict
from typing import NamedTuple

from approvals.actors import Actor, Role
from approvals.models import Decision, Request, User
from approvals.models.rows import rows

_SHOWN = (
    *("id", "seq", "created_at", "status", "revision", "tool", "customer", "customer_key", "subject"),
    *("amount_minor", "currency", "automatic", "rules", "late_outcome"),
)


class Listed(NamedTuple):
    request: Request
    decisions: list[tuple[str, Decision]]
    """Each with its decider's name."""


def listed(*, actor: Actor, seqs: list[int]) -> list[Listed]:
    """Newest first."""
    actor.require(Role.AUDITOR)
    requests = rows(Request).select(only=_SHOWN, seq=seqs)
    requests.sort(key=lambda request: (request.created_at, request.seq), reverse=True)
    decisions = rows(Decision).select(request_id=[request.id for request in requests], order_by="seq")
    people = rows(User).select(only=("id", "username"), id=list({decision.user_id for decision in decisions}))
    names, named = {user.pk: user.username for user in people}, defaultdict(list)
    for decision in decisions:
        named[decision.request_id].append((names.get(decision.user_id, ""), decision))
    return [Listed(request, named[request.id]) for request in requests]
