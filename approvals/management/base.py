"""What the commands share: who is acting, and a database that is ready."""

import getpass
import os
from argparse import SUPPRESS
from functools import partial
from typing import Any

from django.conf import settings
from django.core.files import locks
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from approvals import actors
from approvals.queries.gate import Digests, current_gate, signer

CONNECT_SECONDS = 5


class GateCommand(BaseCommand):
    """Runs no system checks, so that a broken agents file does not stop an admin from administering."""

    requires_system_checks = ()

    def add_base_argument(self, parser: CommandParser, *args: Any, **kwargs: Any) -> None:
        """Django's own options still work, but stay out of the help."""
        super().add_base_argument(parser, *args, **{**kwargs, "help": SUPPRESS})

    @property
    def actor(self) -> actors.Actor:
        try:
            return actors.operator(getpass.getuser())
        except (KeyError, OSError):  # A container may run under a number that has no name.
            return actors.operator(f"uid {os.getuid()}")


def open_gate() -> None:
    """Get ready to write: the database answers, its tables are current, and the signing key is the log's own."""
    signer()
    reach_database()
    if not settings.REDIS_URL:
        # Commands that start together on an empty data folder take turns.
        with open(settings.OKAYED_HOME / "migrate.lock", "w", opener=partial(os.open, mode=0o600)) as turn:
            locks.lock(turn, locks.LOCK_EX)
            if _is_behind():
                call_command("migrate", interactive=False, verbosity=0)
    elif _is_behind():
        raise CommandError("The database's tables are missing or out of date. Run `okayed migrate` first.")
    Digests(current_gate())


def reach_database() -> None:
    """Connects without the pool, which would keep trying and then hide the cause."""
    if connection.vendor != "postgresql":
        return
    import psycopg

    try:
        psycopg.connect(**{"connect_timeout": CONNECT_SECONDS, **connection.get_connection_params()}).close()
    except psycopg.Error as error:
        raise CommandError(f"Cannot reach the database in DATABASE_URL: {str(error).splitlines()[0]}") from error


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
