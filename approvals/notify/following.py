"""Keep one receiver up with the log: take its cursor, let it send, and back off when it fails."""

import logging
from abc import ABC, abstractmethod
from datetime import timedelta
from typing import Any

from django.db import connections
from django.db.models import QuerySet
from django.utils import timezone

from approvals import limits
from approvals.models import Cursor, Event
from approvals.queries.gate import current_gate

logger = logging.getLogger(__name__)


class Undelivered(Exception):
    """Its text is logged and shown to admins, so it holds no address, no secret and nothing that a receiver wrote."""


class LeaseLost(Exception):
    pass


class Lease:
    """The right to send to one receiver. Every write checks that it is still ours."""

    def __init__(self, cursor: Cursor, *, head: int) -> None:
        self.cursor, self.head = cursor, head

    def save(self, **fields: Any) -> None:
        """Also renews the lease and lets go of the database connection, so call it before each send."""
        fields = {"due_at": timezone.now() + limits.NOTIFY_LEASE} | fields
        if not Cursor.objects.filter(name=self.cursor.name, lease=self.cursor.lease).update(**fields):
            raise LeaseLost
        for name, value in fields.items():
            setattr(self.cursor, name, value)
        connections.close_all()

    def sent(self, **fields: Any) -> None:
        self.save(sent_at=timezone.now(), failures=0, error="", **fields)


class Receiver(ABC):
    name: str
    """Of its cursor."""
    label: str
    events: tuple[str, ...]
    gather = timedelta()
    """How long the first event waits for others to share its message."""

    def news(self, *, after: int, through: int) -> QuerySet[Event]:
        return Event.objects.filter(name__in=self.events, seq__gt=after, seq__lte=through).order_by("seq")

    @abstractmethod
    def deliver(self, lease: Lease) -> None:
        """Send what is new up to the lease's head, or raise Undelivered."""


class Follower:
    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self._began = timezone.now()

    def notify(self) -> None:
        if lease := self._take():
            try:
                self._work(lease)
            except LeaseLost:
                logger.warning("%s was so slow that another process took over.", self.receiver.label)

    def _take(self) -> Lease | None:
        cursor = Cursor.objects.filter(name=self.receiver.name).first() or self._begin()
        now, head = timezone.now(), current_gate().seq
        if cursor.due_at > now or (cursor.seq >= head and not cursor.people):
            return None
        # Every write moves `due_at`, so a match means that the row is still as it was read.
        unchanged = Cursor.objects.filter(name=cursor.name, lease=cursor.lease, due_at=cursor.due_at)
        cursor.lease += 1
        taken = unchanged.update(lease=cursor.lease, due_at=now + limits.NOTIFY_LEASE)
        return Lease(cursor, head=head) if taken else None

    def _begin(self) -> Cursor:
        """A new receiver hears of what has happened since this process started, and of no history."""
        last = Event.objects.filter(time__lt=self._began).order_by("-seq").values_list("seq", flat=True).first()
        start = {"seq": last or 0, "due_at": self._began}
        return Cursor.objects.get_or_create(name=self.receiver.name, defaults=start)[0]

    def _work(self, lease: Lease) -> None:
        receiver, cursor = self.receiver, lease.cursor
        first = receiver.news(after=cursor.seq, through=lease.head).values_list("time", flat=True).first()
        if first and first + receiver.gather > timezone.now():
            lease.save(due_at=first + receiver.gather)
            return
        try:
            receiver.deliver(lease)
        except Undelivered as error:
            seconds = min(2 ** min(cursor.failures, 16), limits.NOTIFY_BACKOFF_SECONDS)
            due_at = timezone.now() + timedelta(seconds=seconds)
            lease.save(failures=cursor.failures + 1, error=str(error), due_at=due_at)
            logger.warning("%s failed. %s Trying again in %d s.", receiver.label, error, seconds)
        else:
            rest = limits.MAIL_DEFERRED if cursor.people else timedelta()
            lease.save(seq=lease.head, due_at=timezone.now() + rest)
