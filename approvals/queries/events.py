"""The audit log's events, for auditors."""

from collections.abc import Iterator
from uuid import UUID

from django.db.models import QuerySet, Subquery

from approvals.actors import Actor, Role
from approvals.audit.entries import Entry, Head
from approvals.models import Event, Gate

BATCH = 500


def all_events(*, actor: Actor) -> QuerySet[Event]:
    actor.require(Role.AUDITOR)
    return Event.objects.all()


def events_of(*, actor: Actor, request_id: UUID) -> list[Event]:
    actor.require(Role.AUDITOR)
    return list(Event.objects.filter(request_id=request_id).order_by("seq"))


def read_log(*, actor: Actor) -> tuple[Head, Iterator[Entry]]:
    """The log as it stands now, with the head that the gate holds for it. Later events are left out."""
    actor.require(Role.AUDITOR)
    # One statement is one snapshot, so an event beyond the head is never merely a newer one.
    newest = Event.objects.order_by("-seq").values_list("seq", flat=True)[:1]
    if gate := Gate.objects.annotate(newest=Subquery(newest)).values_list("seq", "head", "newest").first():
        return Head(gate[0], gate[1]), _entries(through=gate[2] or 0)
    last = newest.first() or 0
    # The first action creates the gate's row, and may have done so just now.
    return read_log(actor=actor) if Gate.objects.exists() else (Head(), _entries(through=last))


def _entries(*, through: int) -> Iterator[Entry]:
    """In short queries, so that a slow reader holds no transaction open."""
    rows = Event.objects.filter(seq__lte=through).order_by("seq").values(*Entry.COLUMNS, *Entry.PARTS)
    batch = list(rows[:BATCH])
    while batch:
        yield from map(Entry.from_row, batch)
        batch = list(rows.filter(seq__gt=batch[-1]["seq"])[:BATCH])
