"""Many queries that see the database at one moment, while the server goes on writing."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

# Not `atomic`, which on SQLite takes the write lock.
_BEGIN = {"sqlite": "BEGIN DEFERRED", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}


@contextmanager
def snapshot() -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute(_BEGIN[connection.vendor])
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
