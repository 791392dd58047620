"""Runs the web server in this process."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from types import FrameType

import uvicorn
from django.conf import settings
from django.core import checks
from django.core.management import CommandError
from django.db import DEFAULT_DB_ALIAS, connection, connections

from approvals import hints
from approvals.management.base import open_gate
from okayed import celery, logs, working

logger = logging.getLogger(__name__)

SOCKET_MESSAGE_BYTES = 4_096
FINISH_REQUESTS_SECONDS = 2
# Longer than a proxy keeps an idle connection, so that it never sends on one that we are closing.
KEEP_ALIVE_SECONDS = 75


def prepare() -> None:
    """Refuse to go on unless the settings, the agents, the database and the signing key are all in order."""
    logs.capture_strays()
    for message in checks.run_checks():
        if message.is_silenced():
            continue
        if message.is_serious():
            raise CommandError(message.msg)
        logger.warning("%s", message)
    open_gate()
    connections.close_all()


def serve(*, host: str, port: int, on_ready: Callable[[], object]) -> None:
    """Serve until SIGTERM or Ctrl-C. `on_ready` is called once the port is ours, and may use the database."""
    config = uvicorn.Config(
        "okayed.asgi:application",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        ws_max_size=SOCKET_MESSAGE_BYTES,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=FINISH_REQUESTS_SECONDS,
    )
    config.load()
    # Cutting long polls short is how this server stops, not an error.
    logging.getLogger("uvicorn.error").addFilter(lambda record: "graceful shutdown exceeded" not in str(record.msg))
    server = _Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)

    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port, backlog=config.backlog))
        if connection.vendor == "sqlite":
            # Closing the last connection checkpoints and deletes the write-ahead log, so one stays open.
            idle = stack.enter_context(closing(connections.create_connection(DEFAULT_DB_ALIAS)))
            idle.introspection.table_names()
        on_ready()
        connections.close_all()
        if settings.REDIS_URL:
            celery.warm_up()
        else:
            stack.enter_context(working.in_this_process())
        server.run([listener])


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        hints.send_from(asyncio.get_running_loop())
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        working.wind_down()
        await super().shutdown(sockets)
        if cut_short := self.server_state.tasks:
            await asyncio.wait(cut_short, timeout=FINISH_REQUESTS_SECONDS)
        hints.send_from(None)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, does not raise the signal again, which would kill the steps in hand."""
        if self.should_exit and sig == signal.SIGINT:
            working.abandon()
        self.should_exit = True


def _listen(host: str, port: int, *, backlog: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, socket.AF_INET6 if ":" in host else socket.AF_INET)[0]
        return socket.create_server(address, family=family, backlog=backlog)
    except (socket.gaierror, UnicodeError):
        raise CommandError(f"Cannot listen on {host!r}: it is not a known host name or an address.") from None
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise CommandError(f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host.") from None
