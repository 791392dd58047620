"""Requests as a list shows them: read from the tables, which `records.differing` compares with the log."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from approvals.actors import Actor, Role
from approvals.models import Decision, Request, User
from approvals.models.rows import rows
from approvals.values import Json

_SHOWN = (
    *("id", "seq", "created_at", "status", "revision", "tool", "customer", "customer_key", "subject"),
    *("amount_minor", "currency", "automatic", "rules", "late_outcome"),
)


class Listed(NamedTuple):
    request: Request
    decisions: list[Json]


def listed(*, actor: Actor, seqs: list[int]) -> list[Listed]:
    """Newest first."""
    actor.require(Role.AUDITOR)
    requests = sorted(rows(Request).select(only=_SHOWN, seq=seqs), key=attrgetter("created_at", "seq"), reverse=True)
    decisions = decisions_on([request.id for request in requests])
    return [Listed(request, decisions[request.id]) for request in requests]


def fingerprint(shown: Iterable[Listed]) -> str:
    """Changes with anything that the list shows."""
    values = [(attrgetter(*_SHOWN)(request), decisions) for request, decisions in shown]
    return hashlib.sha256(repr(values).encode()).hexdigest()


def decisions_on(ids: list[UUID]) -> dict[UUID, list[Json]]:
    """For each request, in order: the columns of its decisions, each with the name of its `decider`."""
    decisions = rows(Decision).select(request_id=ids, order_by="seq")
    people = rows(User).select(only=("id", "username"), id=list({decision.user_id for decision in decisions}))
    names, found = {user.pk: user.username for user in people}, defaultdict(list)
    for decision in decisions:
        found[decision.request_id].append(rows(Decision).columns(decision) | {"decider": names.get(decision.user_id)})
    return found
