"""Ways through an index that neither database finds by itself. Each takes a few steps a value, however many rows."""

from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Case, Expression, F, Model, Q, QuerySet, When
from django.db.models.expressions import RawSQL


class Under(NamedTuple):
    column: str
    """The first of an index."""
    rows: QuerySet[Any]
    """One for each value of it to look under."""


def row_by_row(*tests: Q) -> Q:
    """All of the tests, in a form for which no index is chosen."""
    return Q(Case(When(Q(*filter(None, tests)), then=True), default=False)) if any(tests) else Q()


def distinct(model: type[Model], indexed: Expression | F, *, limit: int | None = None) -> list[str]:
    """The values at the front of an index."""
    query = model._default_manager.all().query
    value, _ = query.get_compiler(connection=connection).compile(indexed.resolve_expression(query))
    least = f'SELECT MIN({value}) FROM "{model._meta.db_table}"'
    with connection.cursor() as cursor:
        cursor.execute(
            f"""WITH RECURSIVE found(value) AS (
                {least} UNION ALL SELECT ({least} WHERE {value} > found.value) FROM found WHERE found.value IS NOT NULL
            ) SELECT value FROM found WHERE value IS NOT NULL {f"LIMIT {limit:d}" if limit else ""}"""
        )
        return [value for [value] in cursor]


def one_of_each(model: type[Model], column: str, under: Under | None = None) -> RawSQL:
    """The `seq` of one row for each value of a column that is first in an index, or second."""
    scopes, given = under.rows.values(under.column).query.sql_with_params() if under else ("SELECT 0", ())
    scoped = f"{under.column} = scope" if under else "TRUE"
    rows = f'FROM "{model._meta.db_table}" WHERE {scoped}'
    sql = f"""WITH RECURSIVE scopes(scope) AS ({scopes}), found(scope, value) AS (
        SELECT scope, (SELECT {column} {rows} ORDER BY {column} LIMIT 1) FROM scopes
        UNION ALL SELECT scope, (SELECT {column} {rows} AND {column} > found.value ORDER BY {column} LIMIT 1)
        FROM found WHERE found.value IS NOT NULL
    ) SELECT (SELECT seq {rows} AND {column} >= found.value ORDER BY {column} LIMIT 1) FROM found"""
    return RawSQL(sql, given)


def its(column: str) -> RawSQL:
    """In the `rows` of `merged`, a column of the group."""
    return RawSQL(f'its."{column}"', ())


def merged(groups: "QuerySet[Any, Any]", rows: QuerySet[Any], count: int) -> list[int]:
    """The `seq` of the first `rows` over all groups. `rows` is in the order of an index, and then of `seq`."""
    names = [str(name) for name in rows.query.order_by]
    order = ", ".join(f"few.{name[1:]} DESC" if name.startswith("-") else f"few.{name}" for name in names)
    if connection.vendor == "postgresql":
        columns, join = [name.lstrip("-") for name in names], "LATERAL ({}) few"
    else:
        columns, join = ["seq"], f'"{rows.model._meta.db_table}" few ON few.seq IN ({{}})'
    outer, given = groups.query.sql_with_params()
    inner, more = rows.values(*columns)[:count].query.sql_with_params()
    sql = f"WITH its AS MATERIALIZED ({outer}) SELECT few.seq FROM its CROSS JOIN {join.format(inner)}"
    with connection.cursor() as cursor:
        cursor.execute(f"{sql} ORDER BY {order} LIMIT {count:d}", (*given, *more))
        return [seq for [seq] in cursor.fetchall()]
