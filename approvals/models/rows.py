"""Plain selects, inserts and updates whose SQL is built once.

The ORM compiles every query anew, which costs several times what running it does. The statements that every call passes
through use this; everything else uses the ORM. Values still go through each field's own conversions.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper

M = TypeVar("M", bound=models.Model)
Converter = tuple[int, Callable[..., Any], Any]
Shape = tuple[tuple[str, int | None], ...]
"""Each column of a condition, with how many values it may equal. None means that it is null."""


class Rows(Generic[M]):
    """A condition is keywords: a column equals the value, is among a list, or is null for None."""

    def __init__(self, model: type[M]) -> None:
        self._model = model
        self._select_sql, self._update_sql = cache(self._build_select), cache(self._build_update)

    def select(self, *, order_by: str = "", lock: bool = False, **where: Any) -> list[M]:
        names = self._names
        return [self._model.from_db(DEFAULT_DB_ALIAS, names, row) for row in self._fetch(names, order_by, lock, where)]

    def values(self, name: str, *, lock: bool = False, **where: Any) -> list[Any]:
        return [value for [value] in self._fetch((name,), "", lock, where)]

    def first(self, **options: Any) -> M | None:
        return next(iter(self.select(**options)), None)

    def insert(self, *instances: M) -> None:
        """For models whose primary key is set by the caller."""
        database = connections[DEFAULT_DB_ALIAS]
        with database.cursor() as cursor:
            for instance in instances:
                values = [
                    field.get_db_prep_save(getattr(instance, name), database) for name, field in self._fields.items()
                ]
                cursor.execute(self._insert_sql, values)
                instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS

    def update(self, values: Mapping[str, Any], **where: Any) -> int:
        """Returns how many rows met the condition."""
        database = connections[DEFAULT_DB_ALIAS]
        prepared = [self._fields[name].get_db_prep_save(value, database) for name, value in values.items()]
        with database.cursor() as cursor:
            cursor.execute(
                self._update_sql(tuple(values), _shape(where)), prepared + self._condition_values(where, database)
            )
            return int(cursor.rowcount)

    @cached_property
    def _fields(self) -> dict[str, "models.Field[Any, Any]"]:
        return {field.attname: field for field in self._model._meta.concrete_fields}

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(self._fields)

    @cached_property
    def _insert_sql(self) -> str:
        return (
            f'INSERT INTO "{self._model._meta.db_table}" ({_listed(self._names)}) VALUES ({_marks(len(self._names))})'
        )

    def _fetch(self, names: tuple[str, ...], order_by: str, lock: bool, where: Mapping[str, Any]) -> list[list[Any]]:
        if [] in where.values():
            return []
        database = connections[DEFAULT_DB_ALIAS]
        sql, converters = self._select_sql(names, _shape(where), order_by, lock)
        with database.cursor() as cursor:
            cursor.execute(sql, self._condition_values(where, database))
            found = [list(row) for row in cursor.fetchall()]
        for row in found:
            for index, convert, column in converters:
                row[index] = convert(row[index], column, database)
        return found

    def _build_select(
        self, names: Sequence[str], shape: Shape, order_by: str, lock: bool
    ) -> tuple[str, list[Converter]]:
        database = connections[DEFAULT_DB_ALIAS]
        sql = f'SELECT {_listed(names)} FROM "{self._model._meta.db_table}" {_where(shape)}'
        sql += f' ORDER BY "{order_by}"' if order_by else ""
        sql += " FOR UPDATE" if lock and database.features.has_select_for_update else ""
        return sql, [
            (index, convert, column)
            for index, column in enumerate(self._fields[name].cached_col for name in names)
            for convert in (*database.ops.get_db_converters(column), *column.get_db_converters(database))
        ]

    def _build_update(self, names: Sequence[str], shape: Shape) -> str:
        assignments = ", ".join(f'"{name}" = %s' for name in names)
        return f'UPDATE "{self._model._meta.db_table}" SET {assignments} {_where(shape)}'

    def _condition_values(self, where: Mapping[str, Any], database: BaseDatabaseWrapper) -> list[Any]:
        return [
            self._fields[name].get_db_prep_value(value, database)
            for name, wanted in where.items()
            for value in (wanted if isinstance(wanted, list) else [wanted])
            if value is not None
        ]


def _shape(where: Mapping[str, Any]) -> Shape:
    return tuple(
        (name, None if wanted is None else len(wanted) if isinstance(wanted, list) else 1)
        for name, wanted in where.items()
    )


def _where(shape: Shape) -> str:
    tests = (f'"{name}" IS NULL' if count is None else f'"{name}" IN ({_marks(count)})' for name, count in shape)
    return f"WHERE {' AND '.join(tests)}"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _marks(count: int) -> str:
    return ", ".join(["%s"] * count)


_ROWS: dict[type[models.Model], Rows[Any]] = {}


def rows(model: type[M]) -> Rows[M]:
    return _ROWS.get(model) or _ROWS.setdefault(model, Rows(model))
