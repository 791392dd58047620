"""The distinct values at the front of an index, at one step each, where SELECT DISTINCT would read every row."""

from django.db import connection
from django.db.models import Expression, F, Model


def distinct(model: type[Model], indexed: Expression | F, *, limit: int | None = None) -> list[str]:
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
