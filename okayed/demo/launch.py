"""Keep `okayed demo` apart from any real installation. Runs before settings load."""

import gc
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.core.management.base import CommandError

from okayed import home

AGENTS = "okayed.demo.agents"

# Not an environment variable, so that nothing but `okayed demo` can open the one-click sign-in.
launched = False


def prepare_environment() -> None:
    global launched  # noqa: PLW0603
    folder = home.data_folder() / "demo"
    for name in list(os.environ):
        if name.startswith(("OKAYED_", "CELERY_")) or name in ("DATABASE_URL", "REDIS_URL"):
            del os.environ[name]
    os.environ.update(OKAYED_HOME=str(folder), OKAYED_AGENTS=AGENTS)
    launched = True
    # Starting makes many objects and little garbage: looking for it less often saves a tenth of the wait.
    gc.set_threshold(100_000)


@contextmanager
def sole_use(database: Path) -> Iterator[None]:
    """Hold the demo's folder. SQLite's lock works on every platform, and ends with the process."""
    folder = database.parent
    lock = folder / "demo.lock"
    if not lock.exists() and database.stat().st_size:
        raise CommandError(f"{folder} holds a database that the demo did not make. Set OKAYED_HOME to another folder.")
    with closing(sqlite3.connect(home.private_file(lock), timeout=0)) as holder:
        try:
            holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise CommandError(
                f"A demo is already running from {folder}. Stop it first, or set OKAYED_HOME to another folder."
            ) from None
        yield


def erase(database: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        database.with_name(database.name + suffix).unlink(missing_ok=True)
    home.private_file(database)
