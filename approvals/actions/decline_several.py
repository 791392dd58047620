"""Decline several requests with one reason."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import UUID

from approvals import limits
from approvals.actions import changes
from approvals.actions.authority import present_authority
from approvals.actions.decide import decide
from approvals.actions.transaction import action
from approvals.actors import Actor
from approvals.errors import Conflict, Forbidden, Invalid
from approvals.models import Answer, Request
from approvals.queries.requests import visible_requests
from approvals.states import Status
from approvals.values import check_text

AT_ONCE = 50


@dataclass
class Tally:
    declined: int = 0
    unseen: int = 0
    """How many do not exist, or are not this person's to see."""
    refused: list[tuple[Request, str]] = field(default_factory=list)


def decline_several(*, actor: Actor, revisions: Mapping[UUID, int], reason: str) -> Tally:
    """A decline revises the others on its subject, so each revision is compared with how things stood before any."""
    if not 0 < len(revisions) <= AT_ONCE:
        raise Invalid(f"Tick from 1 to {AT_ONCE} requests.")
    check_text(reason, name="The reason", limit=limits.REASON_CHARS, required=True)
    with action():
        actor, _ = present_authority(actor)
        found = list(visible_requests(actor).filter(id__in=revisions).order_by("seq"))
        current = {one.id for one in found if (one.status, one.revision) == (Status.PENDING, revisions[one.id])}
        tally = Tally(unseen=len(revisions) - len(found))
        # The outdated go first, to be refused before anything has moved.
        for request in sorted(found, key=lambda one: one.id in current):
            revision = revisions[request.id]
            if request.id in current:
                latest = changes.load(request.id)
                if latest.status == Status.BLOCKED:  # The twin of one just declined.
                    tally.declined += 1
                    continue
                revision = latest.revision
            try:
                decide(actor=actor, request_id=request.id, answer=Answer.DECLINE, revision=revision, reason=reason)
                tally.declined += 1
            except (Conflict, Forbidden) as refusal:
                tally.refused.append((request, str(refusal)))
        return tally
