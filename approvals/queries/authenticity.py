"""Checks single events before a page or a spreadsheet shows them. Only `audit verify` checks the chain between them."""

import hmac
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from approvals.audit import chain, handover
from approvals.audit.entries import ERASURE, columns_of, first_difference
from approvals.models import Event
from approvals.queries.events import public_keys
from approvals.queries.gate import signer


class Checked(NamedTuple):
    event: Event
    """Without its content, if that is not what was signed."""
    is_signed: bool = True
    """If not, its body may be anything, and must not be read."""
    erased: bool = False
    problem: str = ""


def check(events: Sequence[Event]) -> list[Checked]:
    keys = _Keys()
    signed = {event.seq for event in events if keys.signed(event)}
    blank = [event for event in events if event.seq in signed and event.signed["content"] and not event.content]
    erased = _erased(blank, keys)
    return [
        _compare(event, erased=event.seq in erased)
        if event.seq in signed
        else Checked(event, is_signed=False, problem=f"Event {event.seq} does not match its signature.")
        for event in events
    ]


class _Keys:
    def signed(self, event: Event) -> bool:
        text, signature = chain.signed_text(chain.event_hash(event.body)), str(event.signature)
        # Ed25519 is deterministic, and signing again is quicker than verifying.
        if hmac.compare_digest(signer().sign(text).encode(), signature.encode()):
            return True
        key = next((key for key, last in self._retired if event.seq <= last), None)
        return key is not None and chain.is_signed(key, text, signature)

    @cached_property
    def _retired(self) -> list[tuple[str, int]]:
        """Each earlier key, with the last event that it may have signed."""
        handovers = Event.objects.filter(name=handover.EVENT).order_by("seq").values_list("seq", flat=True)
        return list(zip(public_keys()[:-1], handovers, strict=False))


def _compare(event: Event, *, erased: bool) -> Checked:
    digest = chain.content_digest(event.salt, event.content) if event.content else None
    if digest != event.signed["content"] and not erased:
        problem = "has content that was not signed" if event.content else "has lost its content, and no erasure says so"
        event.content = ""
        return Checked(event, problem=f"Event {event.seq} {problem}.")
    if column := first_difference(columns_of(event.signed), vars(event)):
        return Checked(event, problem=f"Event {event.seq} differs from its signed body in “{column}”.")
    return Checked(event, erased=erased)


def _erased(blank: list[Event], keys: _Keys) -> set[int]:
    """Those that a later, signed erasure names."""
    if not blank:
        return set()
    wanted, found = {event.seq for event in blank}, set[int]()
    customers = {event.customer_key for event in blank}
    for erasure in Event.objects.filter(name=ERASURE, customer_key__in=customers, seq__gt=min(wanted)):
        if keys.signed(erasure) and erasure.signed["name"] == ERASURE:
            found |= wanted.intersection(erasure.signed["data"]["events"])
        if found == wanted:
            break
    return found
