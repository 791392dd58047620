"""What a reviewer is shown of one request, and what they may do with it."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256

from django.template.loader import render_to_string

from approvals import states
from approvals.actions.judging import HOLD_CAUTIONS
from approvals.actors import Actor
from approvals.models import Event, Request
from approvals.pages.desk.edits import amount_is_editable
from approvals.queries.desk import Summary, rank
from approvals.queries.desk_background import Background
from approvals.queries.requests import is_in_audience, why_not_answer, why_not_approve, why_not_vouch
from approvals.values import Json


@dataclass(frozen=True)
class Card:
    """Holds nothing that names the viewer, so reviewers with equal cards can share one rendering."""

    item: Request
    why: tuple[str, ...]
    related: tuple[Request, ...]
    holders: tuple[Request, ...]
    liftable: tuple[Request, ...]
    unseen_hold: bool
    contradicted: tuple[Request, ...]
    holding: bool
    lifted: Event | None
    cause: str
    why_not_approve: str | None
    why_not_answer: str | None
    amount_editable: bool
    can_amend: bool
    can_lift: bool

    @property
    def warnings(self) -> str:
        """Differs whenever the card says something else of other requests or of holds."""
        groups = (self.related, self.holders, self.liftable, self.contradicted)
        others = [[(other.id, other.status, other.amount_minor) for other in group] for group in groups]
        return sha256(repr((others, self.unseen_hold, self.holding)).encode()).hexdigest()[:16]


def card_for(actor: Actor, request: Request, background: Background) -> Card:
    def seen(requests: Iterable[Request]) -> tuple[Request, ...]:
        return tuple(other for other in dict.fromkeys(requests) if is_in_audience(actor, other.audience))

    holders, contradicted = seen(background.holders), seen(background.contradicted)
    return Card(
        item=request,
        why=_why(request, held=bool(background.holders)),
        related=tuple(other for other in seen([*background.related, *holders]) if other not in contradicted),
        holders=holders,
        liftable=tuple(
            other for other in holders if other.status not in states.NEEDS_A_PERSON and not why_not_vouch(actor, other)
        ),
        unseen_hold=len(holders) < len(background.holders),
        contradicted=contradicted,
        holding=background.holding,
        lifted=background.lifted,
        cause=background.cause,
        why_not_approve=why_not_approve(actor, request),
        why_not_answer=why_not_answer(actor, request),
        amount_editable=amount_is_editable(request),
        can_amend=bool(request.tool_spec.editable) and not why_not_vouch(actor, request),
        can_lift=background.holding and not why_not_vouch(actor, request),
    )


def _why(request: Request, *, held: bool) -> tuple[str, ...]:
    """The card's warnings say what set a hold, as far as the viewer may know, so the reasons do not."""
    brief = "A hold stands, so nothing is automatic." if held else "A hold stood when it was asked."
    return tuple(dict.fromkeys(brief if why in HOLD_CAUTIONS.values() else why for why in request.why))


def version(request: Request) -> str:
    """Differs whenever the request looks different."""
    counts = (len(request.approvers), len(request.later), request.policy_version, len(request.audience))
    return ".".join(map(str, (request.status, request.late_outcome, request.revision, *counts)))


def entry(request: Request, *, seq: int, card: Card | None = None, answering: Json | None = None) -> Json:
    """A request as the page's script takes it. `seq` is the log's head from before the request was read."""
    fields = {
        "id": str(request.id),
        "seq": seq,
        "version": version(request),
        "rank": rank(request),
        "waiting": request.status in states.NEEDS_A_PERSON,
        "row": render_to_string("desk/row.html", {"item": request}),
    }
    if not fields["waiting"] or request.approvers:
        fields["result"] = render_to_string("desk/result.html", {"item": request})
    if card:
        fields["card"] = render_to_string("desk/card.html", {"card": card, **(answering or {})})
    return fields


def summary_html(summary: Summary) -> str:
    return render_to_string("desk/summary.html", {"summary": summary})
