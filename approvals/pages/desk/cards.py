"""What a reviewer is shown of one request, and what they may do with it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.template.loader import render_to_string

from approvals import states
from approvals.actors import Actor
from approvals.models import Request
from approvals.queries.desk import Summary, rank
from approvals.queries.requests import is_in_audience, why_not_answer, why_not_approve, why_not_vouch
from approvals.values import Json


@dataclass(frozen=True)
class Card:
    """Holds nothing that names the viewer, so reviewers with equal cards can share one rendering."""

    item: Request
    related: tuple[Request, ...]
    why_not_approve: str | None
    why_not_answer: str | None
    can_amend: bool


def card_for(actor: Actor, request: Request, related: Sequence[Request]) -> Card:
    spec = request.tool_spec
    editable = bool(request.amount and spec.amount and spec.amount.field in spec.editable)
    return Card(
        item=request,
        related=tuple(other for other in related if is_in_audience(actor, other.audience)),
        why_not_approve=why_not_approve(actor, request),
        why_not_answer=why_not_answer(actor, request),
        can_amend=editable and not why_not_vouch(actor, request),
    )


def version(request: Request) -> str:
    """Differs whenever the request looks different."""
    counts = (len(request.approvers), len(request.later), request.policy_version, len(request.audience))
    return ".".join(map(str, (request.status, request.revision, *counts)))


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
