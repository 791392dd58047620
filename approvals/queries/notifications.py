"""How the receivers of notifications are doing, for admins."""

from approvals.actors import Actor, Role
from approvals.models import Cursor
from approvals.notify.receivers import configured

FAILURES_TO_WARN = 3


def receiver_states(*, actor: Actor) -> dict[str, Cursor | None]:
    """By label. A receiver has no cursor until a process has begun to follow the log for it."""
    if not actor.has(Role.ADMIN) or not (receivers := configured()):
        return {}
    cursors = Cursor.objects.in_bulk([receiver.name for receiver in receivers])
    return {receiver.label: cursors.get(receiver.name) for receiver in receivers}


def failing_receivers(*, actor: Actor) -> list[str]:
    states = receiver_states(actor=actor)
    return [label for label, cursor in states.items() if cursor and cursor.failures >= FAILURES_TO_WARN]
