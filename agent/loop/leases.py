"""The right to work on a run. It is renewed by a heartbeat, and every write checks that it is still ours."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from agent import limits
from agent.models import Entry, Run, RunStatus, Setup, Speaker
from approvals.actions.claim import abandon_execution
from approvals.actions.transaction import Action, action
from approvals.actors import SYSTEM
from approvals.models.rows import rows
from approvals.values import cut

stopping = threading.Event()
"""Set when the process is asked to stop: each worker hands its run back after the step in hand."""

_held: set[tuple[UUID, int]] = set()
_WORKER_FIELDS = (
    *("status", "reply", "error", "inbox", "calls", "turns", "input_tokens", "cached_tokens", "output_tokens"),
    *("output", "leased", "due_at", "nudged_at", "recoveries", "failures", "untrusted", "updated_at"),
)


class LeaseLost(Exception):
    pass


class Lease:
    """Holds the run and its entries in memory. A step saves every change since the last one.

    The methods after `append` may be called only inside a step.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.entries = rows(Entry).select(run_id=run.id, order_by="position")
        self._saved = len(self.entries)

    def hand_back(self, *, seconds: float) -> None:
        """Let go with nothing further done, and so without the gate's lock if nothing is left to save."""
        self.save()
        due_at = timezone.now() + timedelta(seconds=seconds)
        Run.objects.filter(id=self.run.id, lease=self.run.lease).update(leased=False, due_at=due_at, nudged_at=None)
        self.run.leased = False

    @contextmanager
    def step(self) -> Iterator[Action]:
        """An action that saves the run, unless someone else has it now."""
        run = self.run
        with action() as act:
            if not (inboxes := rows(Run).values("inbox", id=run.id, lease=run.lease, lock=True)):
                raise LeaseLost
            run.inbox, run.due_at, run.updated_at = inboxes[0], act.now + limits.LEASE, act.now
            yield act
            act.writes += map(rows(Entry).inserting, self.entries[self._saved :])
            act.writes.append(rows(Run).updating({name: getattr(run, name) for name in _WORKER_FIELDS}, id=run.id))
            act.changed_runs.add(run.id)
        self._saved = len(self.entries)

    def save(self) -> None:
        if self._saved < len(self.entries):
            with self.step():
                pass

    def append(self, speaker: Speaker, content: Any) -> None:
        place = {"run_id": self.run.id, "position": len(self.entries)}
        self.entries.append(rows(Entry).new(**place, speaker=speaker, content=content, created_at=timezone.now()))
        self.run.recoveries = 0

    def read_inbox(self) -> None:
        for message in self.run.inbox:
            self.append(Speaker.CUSTOMER, message["text"])
            self.run.turns = 0
        self.run.inbox = []

    def release(self, status: RunStatus) -> None:
        self.run.status, self.run.leased, self.run.due_at, self.run.nudged_at = status, False, None, None
        self.run.recoveries = 0

    def postpone(self, *, seconds: float) -> None:
        self.release(RunStatus.RUNNING)
        self.run.due_at = self.run.updated_at + timedelta(seconds=seconds)

    def back_off(self, *, at_least: float = 0) -> None:
        seconds = min(2 ** (self.run.failures - 1), limits.BACKOFF_SECONDS) * random.uniform(0.75, 1)
        self.postpone(seconds=max(seconds, at_least))

    def fail(self, error: str) -> None:
        self.release(RunStatus.FAILED)
        self.run.error, self.run.failures = cut(error, limits.ERROR_CHARS), 0
        with action() as act:
            content = {"error": self.run.error}
            act.record(
                "run.failed", actor=SYSTEM, content=content, run_id=self.run.id, customer_key=self.run.customer_key
            )
            abandon_execution(actor=SYSTEM, run_id=self.run.id)


def is_due() -> Q:
    return Q(status=RunStatus.RUNNING) & (Q(due_at=None) | Q(due_at__lte=timezone.now()))


@contextmanager
def taken(run_id: UUID) -> Iterator[Lease | None]:
    lease = _take(run_id)
    if lease is None:
        yield None
        return
    mark = (run_id, lease.run.lease)
    _held.add(mark)
    try:
        yield lease
    finally:
        _held.discard(mark)


def _take(run_id: UUID) -> Lease | None:
    now = timezone.now()
    run = rows(Run).first(id=run_id, status=RunStatus.RUNNING)
    if run is None or (run.due_at and run.due_at > now):
        return None
    ours = {
        "lease": run.lease + 1,
        "leased": True,
        "due_at": now + limits.LEASE,
        "recoveries": run.recoveries + run.leased,
    }
    # Every step and heartbeat moves `due_at`, so a match means that the row is still as it was read.
    if not rows(Run).update(ours, id=run.id, status=run.status, lease=run.lease, due_at=run.due_at):
        return None
    for name, value in ours.items():
        setattr(run, name, value)
    run.setup = _setup(run.setup_id)
    return Lease(run)


@lru_cache(maxsize=256)
def _setup(digest: str) -> Setup:
    return Setup.objects.get(digest=digest)


def heartbeat() -> None:
    """Renew every lease of this process."""
    by_counter: dict[int, list[UUID]] = {}
    for run_id, counter in _held.copy():
        by_counter.setdefault(counter, []).append(run_id)
    if by_counter:
        ours = Q(*(Q(lease=counter, id__in=ids) for counter, ids in by_counter.items()), _connector=Q.OR)
        Run.objects.filter(ours, leased=True).update(due_at=timezone.now() + limits.LEASE)
