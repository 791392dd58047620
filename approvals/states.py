"""The states of a request, and every legal move between them."""

from enum import StrEnum


class Status(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    DECLINED = "declined"
    RETURNED = "returned"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    BLOCKED = "blocked"
    EXECUTING = "executing"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"


MOVES: dict[Status, frozenset[Status]] = {
    Status.PENDING: frozenset(
        {Status.APPROVED, Status.DECLINED, Status.RETURNED, Status.EXPIRED, Status.CANCELLED, Status.BLOCKED}
    ),
    Status.APPROVED: frozenset(
        {Status.EXECUTING, Status.PENDING, Status.EXPIRED, Status.CANCELLED, Status.BLOCKED, Status.FAILED}
    ),
    Status.EXECUTING: frozenset({Status.SUCCEEDED, Status.FAILED, Status.UNKNOWN}),
    Status.UNKNOWN: frozenset({Status.SUCCEEDED, Status.FAILED}),
}

OPEN = tuple(MOVES)
UNCLAIMED = (Status.PENDING, Status.APPROVED)
NEEDS_A_PERSON = (Status.PENDING, Status.UNKNOWN)
COUNTED = (*OPEN, Status.SUCCEEDED)
"""Money that has moved or still may: what running totals and caps add up."""


def is_legal(before: str, after: str) -> bool:
    return after in MOVES.get(Status(before), ())
