"""The SQLite database that is being left."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.core.management import CommandError
from django.db import DEFAULT_DB_ALIAS, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import ConnectionHandler

from approvals.models import Event

ALIAS = "sqlite"


@contextmanager
def sole_use(path: Path) -> Iterator[BaseDatabaseWrapper]:
    """SQLite grants this lock only if nothing else has the file open, and a server always has."""
    if not path.is_file():
        raise CommandError(f"There is no {path}. Set OKAYED_HOME to the data folder of the installation to move.")
    options = {"timeout": 1, "init_command": "PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"}
    settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}
    with closing(ConnectionHandler({DEFAULT_DB_ALIAS: {}, ALIAS: settings})[ALIAS]) as source:
        try:
            source.ensure_connection()
        except OperationalError as error:
            if "locked" not in str(error):
                raise
            raise CommandError(f"{path} is in use. Stop `okayed serve` and anything else that has it open.") from None
        connections[ALIAS] = source
        try:
            yield source
        finally:
            del connections[ALIAS]


def require_known(source: BaseDatabaseWrapper) -> None:
    """The rows are read through the models, so anything that those do not describe would be left behind."""
    present = set(source.introspection.table_names())
    if Event._meta.db_table not in present:
        raise CommandError("The SQLite database has no audit log, so there is nothing to move. Check OKAYED_HOME.")
    executor = MigrationExecutor(source)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise CommandError("The SQLite database is out of date. Run `okayed migrate` without DATABASE_URL first.")
    known = {*source.introspection.django_table_names(), MigrationRecorder.Migration._meta.db_table}
    with source.cursor() as cursor:
        for table in sorted(present - known):
            cursor.execute(f"SELECT 1 FROM {source.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                raise CommandError(
                    f"The table {table} would be left behind. Run this with the server's own settings, "
                    "including OKAYED_AGENTS and any OKAYED_OIDC_*."
                )
