"""SQL that is built once and run many times.

The ORM compiles every query anew, which costs several times what running it does. The statements that every call passes
through are kept here, and PostgreSQL keeps their plans. Everything else uses the ORM.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

if TYPE_CHECKING:
    Field = models.Field[Any, Any]
else:
    Field = models.Field

_PLAIN = (models.CharField, models.TextField, models.IntegerField, models.BooleanField)
_PLAIN_ON_POSTGRESQL = (*_PLAIN, models.DateTimeField, models.UUIDField)


class Statement:
    """`inputs` holds the field of each `%s`, or None where the value needs no preparing. `outputs` are the columns."""

    def __init__(self, sql: str, inputs: Sequence[Field | None], outputs: Iterable[Any] = ()) -> None:
        database = connections[DEFAULT_DB_ALIAS]
        self._sql, self._driver_cursor, plain = sql, None, _PLAIN
        if database.vendor == "postgresql":
            from psycopg import RawCursor

            # Django's own cursor pastes the values into the text, and so cannot be prepared.
            self._sql = sql % tuple(f"${number + 1}" for number in range(len(inputs)))
            self._driver_cursor, plain = RawCursor, _PLAIN_ON_POSTGRESQL  # type: ignore[assignment]
        self._inputs = [
            (index, field.get_db_prep_value)
            for index, field in enumerate(inputs)
            if field and not isinstance(getattr(field, "target_field", field), plain)
        ]
        self._outputs = [
            (index, convert, column)
            for index, column in enumerate(outputs)
            for convert in (*database.ops.get_db_converters(column), *column.get_db_converters(database))
        ]

    def write(self, values: list[Any]) -> int:
        """Returns how many rows it changed."""
        return int(self._run(connections[DEFAULT_DB_ALIAS], values).rowcount)

    def read(self, values: list[Any]) -> list[list[Any]]:
        database = connections[DEFAULT_DB_ALIAS]
        with database.wrap_database_errors:
            found = list(map(list, self._run(database, values).fetchall()))
        for row in found:
            for index, convert, column in self._outputs:
                row[index] = convert(row[index], column, database)
        return found

    def _run(self, database: BaseDatabaseWrapper, values: list[Any]) -> Any:
        for index, prepare in self._inputs:
            values[index] = prepare(values[index], database)
        cursor = self._cursor(database)
        cursor.execute(self._sql, values)
        return cursor.cursor

    def _cursor(self, database: BaseDatabaseWrapper) -> CursorWrapper:
        if self._driver_cursor is None:
            return database.cursor()
        if database.connection is None:
            database.ensure_connection()
        wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
        with database.wrap_database_errors:
            return wrap(self._driver_cursor(database.connection))


class Slot(models.Expression):
    """In a `Query`, a value that is given each time it runs. None equals nothing."""

    def __init__(self, name: str, field: Field) -> None:
        super().__init__(field)
        self.name = name

    def as_sql(self, compiler: Any, connection: BaseDatabaseWrapper) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class Query:
    """A `values_list` query, written with the ORM and compiled when it first runs."""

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
