"""Fills PostgreSQL's tables from another database, a few rows at a time. Call these inside one transaction."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.management import CommandError, call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model

from approvals.models.fields import written

ROWS_AT_ONCE = 100


def models() -> list[type[Model]]:
    return [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]


def create_empty() -> None:
    """Tables that exist already will do, if they hold nothing but Django's list of the models."""
    with connection.cursor() as cursor:
        # Reading SQLite leaves this transaction idle for a while.
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        present = connection.introspection.table_names()
        for model in models():
            if model._meta.db_table in present and model not in (ContentType, Permission):
                cursor.execute(f"LOCK TABLE {_table(model)}")
                if model._base_manager.exists():
                    raise CommandError(
                        f"The database in DATABASE_URL is not empty: {_table(model)} has rows. Create a new one."
                    )
        call_command("migrate", interactive=False, verbosity=0)
        # The source has its own copies of whatever that inserted.
        for model in models():
            if model._base_manager.exists():
                cursor.execute(f"DELETE FROM {_table(model)}")


def copy(model: type[Model], *, source: str) -> int:
    """Gives the number of rows, having read them back."""
    fields = written(model)
    columns = ", ".join(connection.ops.quote_name(str(field.column)) for field in fields)
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {_table(model)} ({columns}) FROM STDIN") as stream,
    ):
        for row in _rows(model, source):
            stream.write_row([f.get_db_prep_save(value, connection) for f, value in zip(fields, row, strict=True)])
    if _fingerprint(model, source) != _fingerprint(model, DEFAULT_DB_ALIAS):
        raise CommandError(f"{model._meta.db_table} reads back differently from PostgreSQL. Nothing was moved.")
    return model._base_manager.count()


def finish() -> None:
    """Check the foreign keys, let new ids follow the copied ones, and tell the planner what the tables hold."""
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models()):
            cursor.execute(statement)
        cursor.execute(f"ANALYZE {', '.join(map(_table, models()))}")


def _table(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _rows(model: type[Model], database: str) -> Iterator[tuple[Any, ...]]:
    names = [field.attname for field in written(model)]
    return model._base_manager.using(database).order_by().values_list(*names).iterator(ROWS_AT_ONCE)


def _fingerprint(model: type[Model], database: str) -> int:
    """A sum, because the two databases sort text differently."""
    texts = (json.dumps(row, sort_keys=True, default=str) for row in _rows(model, database))
    return sum(int.from_bytes(hashlib.sha256(text.encode()).digest()) for text in texts)
