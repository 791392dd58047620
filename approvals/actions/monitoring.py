"""Heartbeats and running totals. They are bookkeeping, so they take neither the gate's lock nor an event."""

from collections import Counter
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from approvals.models import Counters, Event, Heartbeat
from approvals.queries.monitoring import ALIVE, EVENTS, by_name

BATCH = 20_000


def note_alive(*, worker: UUID) -> None:
    now = timezone.now()
    if not Heartbeat.objects.filter(id=worker).update(seen_at=now):
        Heartbeat.objects.filter(seen_at__lte=now - ALIVE).delete()
        Heartbeat.objects.create(id=worker, seen_at=now)


def note_stopped(*, worker: UUID) -> None:
    Heartbeat.objects.filter(id=worker).delete()


def add_counts(*, name: str, counts: Counter[str]) -> None:
    with transaction.atomic():
        row, _ = Counters.objects.select_for_update().get_or_create(name=name)
        row.counts = Counter(row.counts) + counts
        row.save(update_fields=["counts"])


def count_events() -> None:
    """One batch. The log has no gaps, so how many were read says where it ended. Of several workers, one counts."""
    row, _ = Counters.objects.get_or_create(name=EVENTS)
    if news := by_name(Event.objects.filter(seq__gt=row.seq, seq__lte=row.seq + BATCH)):
        unchanged = Counters.objects.filter(name=EVENTS, seq=row.seq)
        unchanged.update(counts=Counter(row.counts) + news, seq=row.seq + news.total())
