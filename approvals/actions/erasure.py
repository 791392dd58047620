"""Remove one customer's content. Amounts, outcomes, deciders and the keyed digests of holds and totals remain."""

from typing import NamedTuple
from uuid import UUID

from django.db import OperationalError, connection

from approvals.actions.transaction import action
from approvals.actors import Actor, Role
from approvals.errors import NotFound
from approvals.limits import NAME_CHARS
from approvals.models import Event, Request
from approvals.runner import runner
from approvals.values import check_text

SEQS_PER_EVENT = 1000


class Erasure(NamedTuple):
    runs: int
    requests: int
    events: int
    open_runs: list[UUID]
    open_requests: list[UUID]


def erase_customer(*, actor: Actor, customer: str) -> Erasure:
    """All or nothing. An unfinished run is left with all its requests, because the model has yet to be told of them."""
    actor.require(Role.ADMIN)
    check_text(customer, name="The customer", limit=NAME_CHARS, required=True)
    with action() as act:
        key = act.digests.customer(customer)
        events, requests = Event.objects.filter(customer_key=key), Request.objects.filter(customer_key=key)
        if not key or not events.exists():
            raise NotFound(f"The audit log knows no customer {customer!r}. Give the whole ID, as the agent sent it.")

        runs, open_runs = runner().erase(actor=actor, customer_key=key)
        open_requests = requests.filter(closed_at=None).order_by("seq").values_list("id", flat=True)
        due = events.exclude(content="").exclude(run_id__in=open_runs).exclude(request_id__in=open_requests)
        erased = requests.filter(id__in=due.values("request_id")).update(**Request.erased_columns())
        seqs = list(due.order_by("seq").values_list("seq", flat=True))
        due.update(content="", salt="")

        # A run can hold content though none of its events does.
        for start in range(0, len(seqs) or min(runs, 1), SEQS_PER_EVENT):
            data = {"events": seqs[start : start + SEQS_PER_EVENT]}
            act.record("customer.erased", actor=actor, data=data, customer_key=key)
        return Erasure(runs, erased, len(seqs), open_runs, list(open_requests))


def scrub_files() -> bool:
    """Rewrite SQLite's file and empty its write-ahead log. False if old bytes may remain in either."""
    if connection.vendor != "sqlite":
        return True
    with connection.cursor() as cursor:
        try:
            # Even with secure_delete, rows that moved between pages leave copies in the pages' unused space.
            cursor.execute("VACUUM")
            busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except OperationalError:
            return False
    return not busy
