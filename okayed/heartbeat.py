"""Tells the other processes that this one does the work, and shares what it has counted."""

import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error, connections

from agent import limits, usage
from approvals.actions.monitoring import count_events, note_alive, note_stopped
from approvals.threads import repeat

logger = logging.getLogger(__name__)


@contextmanager
def beating() -> Iterator[None]:
    worker, stopped, turn = uuid.uuid4(), threading.Event(), threading.Lock()

    def beat() -> None:
        with turn:  # Or a last beat could bring back a worker that has signed off.
            if not stopped.is_set():
                note_alive(worker=worker)
                usage.save()
                count_events()

    note_alive(worker=worker)  # Before the process says that it is ready.
    connections.close_all()
    repeat(beat, seconds=limits.HEARTBEAT_SECONDS, until=stopped)
    try:
        yield
    finally:
        stopped.set()
        with turn:
            try:
                usage.save()
                note_stopped(worker=worker)
            except Error as error:
                logger.warning("This worker could not sign off, so its last counts are lost: %r", error)
