"""`okayed worker`."""

import os
import socket
from typing import Any

from celery import signals
from django.conf import settings
from django.core.management import CommandError

from agent import dispatch
from approvals.management.base import GateCommand
from okayed import serving, working
from okayed.celery import app


class Command(GateCommand):
    help = "Do the agents' work and apply deadlines. Needs DATABASE_URL and REDIS_URL; any number may run."

    def handle(self, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("A worker needs REDIS_URL and DATABASE_URL. Without them, `okayed serve` does the work.")
        serving.prepare()
        # A receiver of this signal stops Celery from replacing Django's logging.
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_ready.connect(self.announce)
        signals.worker_shutting_down.connect(self.wind_down)
        worker = app.Worker(
            hostname=f"okayed-{os.getpid()}@{socket.gethostname()}",
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        # What the sweeper finds runs on Celery's own threads, with no message, so work goes on while Redis is away.
        dispatch.work_in(worker.pool.executor)  # type: ignore[union-attr]  # The settings choose the thread pool.
        with working.sweeping():
            worker.start()
        if worker.exitcode:
            raise CommandError("The worker stopped on an error. The log above says why.")

    def wind_down(self, **details: Any) -> None:
        dispatch.work_in(None)
        working.wind_down()

    def announce(self, **details: Any) -> None:
        self.stdout.write(f"The worker is ready, with {settings.OKAYED_WORKER_THREADS} threads.")
        self.stdout.flush()
