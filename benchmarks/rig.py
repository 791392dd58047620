"""What the benchmarks share: a throwaway installation that this process is part of, and a way to state times."""

import os
import shutil
import statistics
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import django
from django.db import connection, connections

from tests.support.isolation import AMBIENT
from tests.support.services import Postgres, Redis
from tests.support.stack import Stack


@contextmanager
def installation(database="postgresql", *, redis=True, agents="tests.support.shop", keep=None):
    """A migrated, unstarted Stack with full durability. Django is set up on its data, so call this once a process.

    With `keep`, a folder, the data stays there and the next call finds it again.
    """
    for name in [name for name in os.environ if name.startswith(AMBIENT)]:
        del os.environ[name]
    with ExitStack() as held:
        urls = {}
        if database == "postgresql":
            server = _kept_postgres(keep / "postgres") if keep else Postgres(settings="")
            urls["database_url"] = held.enter_context(server).url("postgres")
            urls["redis_url"] = held.enter_context(Redis()).url if redis else ""
        folder = keep or held.enter_context(tempfile.TemporaryDirectory(prefix="okayed-benchmark-"))
        stack = held.enter_context(Stack(folder, agents=agents, env={"PYTHONPATH": Path(__file__).parents[1]}, **urls))
        stack.migrate()
        os.environ.update(
            DJANGO_SETTINGS_MODULE="okayed.settings",
            OKAYED_HOME=str(stack.home),
            OKAYED_AGENTS=agents,
            DATABASE_URL=stack.database_url,
            REDIS_URL=stack.redis_url,
        )
        django.setup()
        if database == "postgresql":
            held.callback(connection.close_pool)
        held.callback(connections.close_all)
        yield stack


@contextmanager
def _kept_postgres(folder):
    server = Postgres(settings="")
    if folder.exists():
        shutil.rmtree(server.folder)
    else:
        folder.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(server.folder, folder)
    server.folder = folder
    if server.running:
        raise SystemExit(f"A PostgreSQL server is already using {folder}.")
    server.start()
    try:
        yield server
    finally:
        server.stop()


def in_batches(count, job, size=200):
    """Call `job(number)` `count` times through the real actions, many to a transaction."""
    from approvals.actions.transaction import action

    for start in range(0, count, size):
        with action():
            for number in range(start, min(start + size, count)):
                job(number)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def percentiles(milliseconds):
    p95 = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    return f"p50 {statistics.median(milliseconds):.0f} ms, p95 {p95:.0f} ms"
