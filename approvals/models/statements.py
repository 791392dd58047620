"""SQL that is built once and run many times.

The ORM compiles every query anew, which costs several times what running it does. The statements that every call passes
through are kept here, and PostgreSQL keeps their plans. Everything else uses the ORM.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from approvals.models.fields import AnyField

TOGETHER = 8
_PLAIN = (models.CharField, models.TextField, models.IntegerField, models.BooleanField)
_PLAIN_ON_POSTGRESQL = (*_PLAIN, models.DateTimeField, models.UUIDField)


class Statement:
    """`inputs` holds the field of each `%s`, or None where the value needs no preparing. `outputs` are the columns."""

    def __init__(self, sql: str, inputs: Sequence[AnyField | None], outputs: Iterable[Any] = ()) -> None:
        database = connections[DEFAULT_DB_ALIAS]
        self.sql, self.inputs, self.on_postgresql = sql, inputs, database.vendor == "postgresql"
        plain = _PLAIN_ON_POSTGRESQL if self.on_postgresql else _PLAIN
        self._text = sql % tuple(f"${number + 1}" for number in range(len(inputs))) if self.on_postgresql else sql
        self._preparers = [
            (index, field.get_db_prep_value)
            for index, field in enumerate(inputs)
            if field and not isinstance(getattr(field, "target_field", field), plain)
        ]
        self._converters = [
            (index, convert, column)
            for index, column in enumerate(outputs)
            for convert in (*database.ops.get_db_converters(column), *column.get_db_converters(database))
        ]

    def write(self, values: list[Any]) -> int:
        """Returns how many rows it changed."""
        return int(self._run(connections[DEFAULT_DB_ALIAS], values).rowcount)

    def read(self, values: list[Any]) -> list[list[Any]]:
        database = connections[DEFAULT_DB_ALIAS]
        found = list(map(list, self._run(database, values).fetchall()))
        for row in found:
            for index, convert, column in self._converters:
                row[index] = convert(row[index], column, database)
        return found

    def _run(self, database: BaseDatabaseWrapper, values: list[Any]) -> Any:
        for index, prepare in self._preparers:
            values[index] = prepare(values[index], database)
        cursor = self._preparing_cursor(database) if self.on_postgresql else database.cursor()
        cursor.execute(self._text, values)
        return cursor.cursor

    def _preparing_cursor(self, database: BaseDatabaseWrapper) -> CursorWrapper:
        """Django's own pastes the values into the text. This one is kept, so that it learns the types once."""
        if database.connection is None:
            database.ensure_connection()
        kept = vars(database.connection).setdefault("okayed_cursors", {})
        if self._text not in kept:
            from psycopg import RawCursor

            kept[self._text] = RawCursor(database.connection)
        return (database.make_debug_cursor if database.queries_logged else database.make_cursor)(kept[self._text])


Write = tuple[Statement, list[Any]]


def write_all(writes: Sequence[Write]) -> None:
    """Inside a transaction. PostgreSQL gets a few at a time as one statement, so no two may touch the same row."""
    size = TOGETHER if writes and writes[0][0].on_postgresql else 1
    for start in range(0, len(writes), size):
        statements, values = zip(*writes[start : start + size], strict=True)
        _combined(statements).write(list(chain.from_iterable(values)))


@lru_cache(maxsize=256)
def _combined(statements: tuple[Statement, ...]) -> Statement:
    *others, last = statements
    if not others:
        return last
    clauses = ", ".join(f"write_{number} AS ({other.sql})" for number, other in enumerate(others))
    return Statement(f"WITH {clauses} {last.sql}", [field for each in statements for field in each.inputs])


class Slot(models.Expression):
    """In a `Query`, a value that is given each time it runs. None equals nothing."""

    def __init__(self, name: str, field: AnyField) -> None:
        super().__init__(field)
        self.name = name

    def as_sql(self, compiler: Any, connection: BaseDatabaseWrapper) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class Query:
    """Written with the ORM, and compiled when it first runs. Each row comes back as a list of its columns."""

    def __init__(self, build: Callable[[], "models.QuerySet[Any, Any]"]) -> None:
        self._build = build

    def __call__(self, **slots: Any) -> list[list[Any]]:
        statement, values = self._compiled
        return statement.read([slots[value.name] if isinstance(value, Slot) else value for value in values])

    @cached_property
    def _compiled(self) -> tuple[Statement, Sequence[Any]]:
        compiler = self._build().query.get_compiler(DEFAULT_DB_ALIAS)
        sql, values = compiler.as_sql()
        inputs = [value.output_field if isinstance(value, Slot) else None for value in values]
        return Statement(sql, inputs, [column for column, _, _ in compiler.select]), values
