"""The audit log's events, for auditors."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from django.db.models import QuerySet, Subquery

from approvals.actors import Actor, Role
from approvals.audit import handover
from approvals.audit.entries import ERASURE, Entry, Head
from approvals.models import Event, Gate
from approvals.queries.gate import signer

BATCH = 500


def all_events(*, actor: Actor) -> QuerySet[Event]:
    actor.require(Role.AUDITOR)
    return Event.objects.all()


def read_log(*, actor: Actor, after: int = 0) -> tuple[Head, Iterator[Entry]]:
    """The log as it stands now, with the head that the gate holds for it. Later events are left out,
    except up to an erasure that came meanwhile, without which the content that it took would look like tampering.
    """
    actor.require(Role.AUDITOR)
    # One statement is one snapshot, so an event beyond the head is never merely a newer one.
    newest = Event.objects.order_by("-seq").values_list("seq", flat=True)[:1]
    if gate := Gate.objects.annotate(newest=Subquery(newest)).values_list("seq", "head", "newest").first():
        return Head(gate[0], gate[1]), _entries(after, gate[2] or 0)
    last = newest.first() or 0
    # The first action creates the gate's row, and may have done so just now.
    return read_log(actor=actor, after=after) if Gate.objects.exists() else (Head(), _entries(after, last))


def public_keys() -> list[str]:
    """Every key that the log has had, oldest first. Earlier ones are believed only on this installation's own word."""
    own = signer().public_key
    for text in Event.objects.filter(name=handover.EVENT).values_list("body", flat=True):
        # Nothing has verified this text, so it may have any shape.
        with suppress(ValueError, LookupError, TypeError):
            body = json.loads(text)
            if body["data"]["keys"][-1] == own and handover.is_countersigned(body):
                return list(body["data"]["keys"])
    return [own]


def _entries(after: int, through: int) -> Iterator[Entry]:
    yield from map(Entry.from_row, _rows(after, through))
    while erasure := max(Event.objects.filter(name=ERASURE, seq__gt=through).values_list("seq", flat=True), default=0):
        yield from (Entry.from_row(row, late=True) for row in _rows(through, erasure))
        through = erasure


def _rows(after: int, through: int) -> Iterator[Mapping[str, Any]]:
    """In short queries, so that a slow reader holds no transaction open."""
    rows = Event.objects.filter(seq__lte=through).order_by("seq").values(*Entry.COLUMNS, *Entry.PARTS)
    # From the start means every row, even one that was given a number below 1.
    batch = list((rows.filter(seq__gt=after) if after else rows)[:BATCH])
    while batch:
        yield from batch
        batch = list(rows.filter(seq__gt=batch[-1]["seq"])[:BATCH])
