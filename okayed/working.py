"""Starts and stops the agents' work, in the embedded server and in a worker alike."""

import logging
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.conf import settings

from agent import dispatch, registry, sweeper
from agent.loop import leases
from agent.providers import provider_for
from approvals.notify import receivers
from okayed import heartbeat

logger = logging.getLogger(__name__)

STOP_SECONDS = 25
"""Within the 30 seconds that process managers usually allow."""


@contextmanager
def sweeping() -> Iterator[None]:
    """Leave this only after the last step has ended, because it keeps the leases alive."""
    finished = threading.Event()
    threading.Thread(target=_import_sdks, name="warm-up", daemon=True).start()
    sweeper.start(until=finished)
    receivers.start(until=finished)
    try:
        with heartbeat.beating():
            yield
    finally:
        finished.set()


@contextmanager
def in_this_process() -> Iterator[None]:
    pool = ThreadPoolExecutor(settings.OKAYED_WORKER_THREADS, thread_name_prefix="run")
    dispatch.work_in(pool)
    with sweeping():
        try:
            yield
        finally:
            dispatch.work_in(None)
            pool.shutdown(cancel_futures=True)


def wind_down() -> None:
    """Start no further step, and give those in hand STOP_SECONDS."""
    leases.stopping.set()
    logger.info("Stopping. Work in hand has %d seconds to finish.", STOP_SECONDS)
    deadline = threading.Timer(STOP_SECONDS, abandon)
    deadline.daemon = True
    deadline.start()


def abandon() -> None:
    logger.warning("Stopping with work in hand. Its runs resume when their leases lapse.")
    # A thread cannot be interrupted, and an ordinary exit would wait for it.
    os._exit(1)


def _import_sdks() -> None:
    """So that the first customer does not wait for the import."""
    for agent in registry.agents().values():
        provider_for(agent.model)
