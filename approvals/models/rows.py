"""Plain selects, inserts and updates of one table, as statements that are built once."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import itemgetter
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState

from approvals.models.fields import AnyField, written
from approvals.models.statements import Statement, Write

EXACT_LISTS = 4

M = TypeVar("M", bound=models.Model)
Shape = tuple[tuple[str, int | None], ...]
"""Each column of a condition, with how many values it may equal. None means that it is null."""


class Rows(Generic[M]):
    """A condition is keywords: a column equals the value, is among a list, or is null for None."""

    def __init__(self, model: type[M]) -> None:
        self._model, self._table = model, f'"{model._meta.db_table}"'
        self._fields: dict[str, AnyField] = {field.attname: field for field in written(model)}
        self.names = tuple(self._fields)
        self._values_of = itemgetter(*self.names)
        self._defaults = [(name, _maker(field)) for name, field in self._fields.items()]
        self._select, self._update = cache(self._build_select), cache(self._build_update)
        marks = _marks(len(self.names))
        self._insert = Statement(
            f"INSERT INTO {self._table} ({_listed(self.names)}) VALUES ({marks})", list(self._fields.values())
        )

    def select(self, *, only: tuple[str, ...] = (), order_by: str = "", lock: bool = False, **where: Any) -> list[M]:
        return [self.instance(row, only) for row in self._read(only or self.names, order_by, lock, where)]

    def values(self, name: str, *, lock: bool = False, **where: Any) -> list[Any]:
        return [value for [value] in self._read((name,), "", lock, where)]

    def first(self, *, order_by: str = "", lock: bool = False, **where: Any) -> M | None:
        found = self._read(self.names, order_by, lock, where)
        return self.instance(found[0]) if found else None

    def instance(self, row: Sequence[Any], only: tuple[str, ...] = ()) -> M:
        """From the columns `only`, or else all `names`. As unpickling does, this skips the model's slow `__init__`."""
        instance, state = object.__new__(self._model), ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        vars(instance).update(zip(only or self.names, row, strict=True), _state=state)
        return instance

    def new(self, **columns: Any) -> M:
        """With the defaults of the other columns, and not yet inserted."""
        assert columns.keys() <= self._fields.keys()
        return self.instance([columns[name] if name in columns else make() for name, make in self._defaults])

    def altered(self, instance: M, columns: Mapping[str, Any]) -> M:
        return self.instance(self._values_of(vars(instance) | dict(columns)))

    def columns(self, instance: M) -> dict[str, Any]:
        return dict(zip(self.names, self._values_of(vars(instance)), strict=True))

    def insert(self, instance: M) -> None:
        self._insert.write(self.inserting(instance)[1])

    def inserting(self, instance: M) -> Write:
        """For models whose primary key is set by the caller."""
        return self._insert, list(self._values_of(vars(instance)))

    def update(self, values: Mapping[str, Any], **where: Any) -> int:
        """Returns how many rows met the condition."""
        statement, given = self.updating(values, **where)
        return statement.write(given)

    def updating(self, values: Mapping[str, Any], **where: Any) -> Write:
        shape, wanted = _condition(where)
        return self._update(tuple(values), shape), [*values.values(), *wanted]

    def _read(self, names: tuple[str, ...], order_by: str, lock: bool, where: Mapping[str, Any]) -> list[list[Any]]:
        if [] in where.values():
            return []
        shape, wanted = _condition(where)
        return self._select(names, shape, order_by, lock).read(wanted)

    def _build_select(self, names: Sequence[str], shape: Shape, order_by: str, lock: bool) -> Statement:
        sql = f"SELECT {_listed(names)} FROM {self._table} {_where(shape)}"
        sql += f' ORDER BY "{order_by}"' if order_by else ""
        sql += " FOR UPDATE" if lock and connections[DEFAULT_DB_ALIAS].features.has_select_for_update else ""
        outputs = [self._fields[name].get_col(self._model._meta.db_table) for name in names]
        return Statement(sql, self._inputs(shape), outputs)

    def _build_update(self, names: Sequence[str], shape: Shape) -> Statement:
        assignments = ", ".join(f'"{name}" = %s' for name in names)
        inputs = [*(self._fields[name] for name in names), *self._inputs(shape)]
        return Statement(f"UPDATE {self._table} SET {assignments} {_where(shape)}", inputs)

    def _inputs(self, shape: Shape) -> list[AnyField]:
        return [self._fields[name] for name, count in shape for _ in range(count or 0)]


def _maker(field: AnyField) -> Callable[[], Any]:
    return field.default if field.has_default() and callable(field.default) else repeat(field.get_default()).__next__


def _condition(where: Mapping[str, Any]) -> tuple[Shape, list[Any]]:
    shape: list[tuple[str, int | None]] = []
    values: list[Any] = []
    for name, wanted in where.items():
        among = [] if wanted is None else wanted if type(wanted) is list else [wanted]
        if len(among) > EXACT_LISTS:
            # Filled up with repeats to a power of two, so that there are few statements to prepare.
            among = among + among[:1] * (2 ** (len(among) - 1).bit_length() - len(among))
        shape.append((name, None if wanted is None else len(among)))
        values += among
    return tuple(shape), values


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
