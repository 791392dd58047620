"""An event as the verifier and the export see it, wherever it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple, Self
from uuid import UUID

from approvals.audit.chain import GENESIS
from approvals.values import Json

ERASURE = "customer.erased"


class Head(NamedTuple):
    """Where a log ends."""

    seq: int = 0
    hash: str = GENESIS


@dataclass(frozen=True, slots=True)
class Entry:
    PARTS: ClassVar = ("body", "signature", "content", "salt")
    COLUMNS: ClassVar = ("seq", "name", "time", "actor", "tool", "request_id", "run_id", "customer_key")

    body: str
    signature: str
    content: str
    salt: str
    columns: Json = field(default_factory=dict)
    """Unsigned copies of parts of the body, for filtering."""
    late: bool = False
    """Appended while the log was being read, and included because an erasure needs it."""

    @classmethod
    def from_row(cls, row: Mapping[str, Any], *, late: bool = False) -> Self:
        body, signature, content, salt = (row[name] for name in cls.PARTS)
        return cls(body, signature, content, salt, {name: plain(row[name]) for name in cls.COLUMNS}, late)


def columns_of(body: Json) -> Json:
    """What the columns must hold, according to the signed body."""
    same = {name: body[name] for name in ("seq", "name", "time", "tool", "customer_key")}
    return same | {"actor": body["actor"]["name"], "request_id": body["request"], "run_id": body["run"]}


def first_difference(expected: Json, row: Mapping[str, object]) -> str | None:
    """The first column of a row that differs from what an event spells."""
    return next((name for name, value in expected.items() if row[name] != value and plain(row[name]) != value), None)


def plain(value: object) -> object:
    """A column's value as an event spells it."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    return str(value) if isinstance(value, UUID) else value
