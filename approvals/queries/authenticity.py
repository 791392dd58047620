"""Checks single events before a page or a spreadsheet shows them. Only `audit verify` checks the chain between them."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass

from approvals.audit import chain
from approvals.audit.entries import Entry, columns_of
from approvals.models import Event
from approvals.queries.gate import signer


@dataclass(frozen=True)
class Checked:
    event: Event
    """Without its content, if that is not what was signed."""
    is_signed: bool = True
    """If not, its body may be anything, and must not be read."""
    erased: bool = False
    problem: str = ""


def check(events: Sequence[Event]) -> list[Checked]:
    signed = {event.seq for event in events if _is_signed(event)}
    blank = [event for event in events if event.seq in signed and event.signed["content"] and not event.content]
    erased = _erased(blank)
    return [
        _compare(event, erased=event.seq in erased)
        if event.seq in signed
        else Checked(event, is_signed=False, problem=f"Event {event.seq} does not match its signature.")
        for event in events
    ]


def _is_signed(event: Event) -> bool:
    # Ed25519 is deterministic, and signing again is quicker than verifying.
    expected = signer().sign(chain.signed_text(chain.event_hash(event.body)))
    return hmac.compare_digest(expected.encode(), str(event.signature).encode())


def _compare(event: Event, *, erased: bool) -> Checked:
    digest = chain.content_digest(event.salt, event.content) if event.content else None
    if digest != event.signed["content"] and not erased:
        problem = "has content that was not signed" if event.content else "has lost its content, and no erasure says so"
        event.content = ""
        return Checked(event, problem=f"Event {event.seq} {problem}.")
    columns = Entry.from_row(vars(event)).columns
    for name, value in columns_of(event.signed).items():
        if columns[name] != value:
            return Checked(event, problem=f"Event {event.seq} differs from its signed body in “{name}”.")
    return Checked(event, erased=erased)


def _erased(blank: list[Event]) -> set[int]:
    """Those that a later, signed erasure names."""
    if not blank:
        return set()
    wanted, found = {event.seq for event in blank}, set[int]()
    customers = {event.customer_key for event in blank}
    for erasure in Event.objects.filter(name="customer.erased", customer_key__in=customers, seq__gt=min(wanted)):
        if _is_signed(erasure) and erasure.signed["name"] == "customer.erased":
            found |= wanted.intersection(erasure.signed["data"]["events"])
        if found == wanted:
            break
    return found
