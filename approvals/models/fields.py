"""Column types that behave the same on SQLite and PostgreSQL."""

import json
from typing import TYPE_CHECKING, Any

from django.db import models

from approvals.values import dumps

if TYPE_CHECKING:
    AnyField = models.Field[Any, Any]
else:
    AnyField = models.Field

_decode = json.JSONDecoder().raw_decode


class JSONText(AnyField):
    """JSON kept as text, because jsonb reorders keys and rewrites numbers."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else _decode(value)[0]

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else dumps(value)


class Tags(AnyField):
    """A short list of names, kept as "|a|b|" so that `has` can filter on one."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str, *_: object) -> list[str]:
        return value.split("|")[1:-1]

    def get_prep_value(self, value: Any) -> str:
        return f"|{'|'.join(value)}|" if value else ""


def written(model: type[models.Model]) -> list[AnyField]:
    """The columns that the database does not work out by itself."""
    return [field for field in model._meta.concrete_fields if not isinstance(field, models.GeneratedField)]


def has(field: str, name: str) -> models.Q:
    return models.Q(**{f"{field}__contains": f"|{name}|"})
