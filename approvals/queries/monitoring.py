"""The gate's vital signs. None of these reads grows with the history."""

from collections import Counter
from datetime import datetime, timedelta

from django.db.models import Min, QuerySet
from django.utils import timezone

from approvals.models import Counters, Event, Heartbeat, Request
from approvals.states import Status

ALIVE = timedelta(seconds=15)
"""How long a worker counts as alive after its last heartbeat."""
EVENTS = "events"
"""The counters that hold how many events of each name the log has."""


def live_workers() -> int:
    return Heartbeat.objects.filter(seen_at__gt=timezone.now() - ALIVE).count()


def count_of(status: Status) -> int:
    return Request.objects.filter(status=status).count()


def oldest_wait() -> float:
    return _seconds_since(_earliest(Request.objects.filter(status=Status.PENDING), "created_at"))


def sweeper_lag() -> float:
    """How many seconds ago the most overdue deadline should have been applied."""
    timed = (Status.PENDING, Status.APPROVED, Status.EXECUTING)
    deadlines = [_earliest(Request.objects.filter(status=status), "expires_at") for status in timed]
    deadlines.append(_earliest(Request.objects.filter(escalates_at__isnull=False), "escalates_at"))
    return max(map(_seconds_since, deadlines))


def event_totals() -> Counter[str]:
    """What the workers have counted, plus the few events since."""
    counted = Counters.objects.filter(name=EVENTS).first() or Counters()
    return Counter(counted.counts) + by_name(Event.objects.filter(seq__gt=counted.seq))


def by_name(events: QuerySet[Event]) -> Counter[str]:
    # Counted here, because a GROUP BY tempts the database to walk the whole index of names.
    return Counter(events.values_list("name", flat=True).iterator())


def counters_under(prefix: str) -> dict[str, Counter[str]]:
    rows = Counters.objects.filter(name__startswith=prefix).order_by("name")
    return {row.name.removeprefix(prefix): Counter(row.counts) for row in rows}


def _earliest(requests: QuerySet[Request], column: str) -> datetime | None:
    time: datetime | None = requests.aggregate(time=Min(column))["time"]
    return time


def _seconds_since(time: datetime | None) -> float:
    return max((timezone.now() - time).total_seconds(), 0) if time else 0
