"""A request as the API shows it. A column reaches callers only by being named here."""

from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field

from approvals import quorum
from approvals.actors import Actor, Role
from approvals.models import Request
from approvals.states import Status
from approvals.values import Json


class AmountOut(BaseModel):
    minor_units: int
    currency: str
    text: str = Field(examples=["$49.90"])


class NeedOut(BaseModel):
    approvals: int
    groups: list[str] = Field(description="Members of any of these qualify. Empty means any reviewer.")


class ApprovalsOut(BaseModel):
    given: list[str] = Field(description="Who has approved these arguments.")
    needed: list[NeedOut] = Field(description="One approval counts for each entry that its giver qualifies for.")


class RequestOut(BaseModel):
    id: UUID
    status: Status
    tool: str
    arguments: Json
    revision: int = Field(description="A decision names the revision that it saw.")
    message: str | None = Field(description="The text for the model when the call will not run.")
    result: str | None = Field(description="What the tool returned, once it has succeeded.")
    amount: AmountOut | None
    subject: str | None
    customer: str | None
    facts: dict[str, str] = Field(description="What the tool's own check found, or what an agent elsewhere reported.")
    # Reasons name limits, totals and holds, which other services' requests go into.
    why: list[str] = Field(description="Why policy asked a person, allowed or blocked it. Empty for an agent's key.")
    agent: str | None
    run: UUID | None
    automatic: bool = Field(description="Policy allowed it without a person.")
    approvals: ApprovalsOut
    proposed_arguments: Json | None = Field(description="The model's own arguments, if a reviewer changed them.")
    amendment: str | None = Field(description="The text that tells the model what a reviewer changed.")
    decided_by: str | None
    reason: str | None
    created_at: datetime
    expires_at: datetime | None
    decided_at: datetime | None
    closed_at: datetime | None

    @classmethod
    def of(cls, request: Request, viewer: Actor) -> Self:
        amount = request.amount
        succeeded = request.took_effect
        return cls(
            id=request.id,
            status=Status(request.status),
            tool=request.tool,
            arguments=request.arguments,
            revision=request.revision,
            message=None if request.is_open or succeeded else request.message,
            result=request.result if succeeded else None,
            amount=AmountOut(minor_units=amount.minor, currency=amount.currency, text=str(amount)) if amount else None,
            subject=request.subject or None,
            customer=request.customer or None,
            facts=request.facts,
            why=[] if viewer.has(Role.AGENT) else request.why,
            agent=request.agent or None,
            run=request.run_id,
            automatic=request.automatic,
            approvals=_approvals(request),
            proposed_arguments=request.proposed,
            amendment=request.amendment,
            decided_by=request.decided_by or None,
            reason=request.reason or None,
            created_at=request.created_at,
            expires_at=request.expires_at,
            decided_at=request.decided_at,
            closed_at=request.closed_at,
        )


class RequestsOut(BaseModel):
    items: list[RequestOut]
    next: str | None = Field(description="Pass it as `cursor` for the following page.")


def _approvals(request: Request) -> ApprovalsOut:
    unmet = quorum.unmet(request.requirements, request.approvers) if request.status == Status.PENDING else []
    return ApprovalsOut(
        given=[approver["name"] for approver in request.approvers],
        needed=[NeedOut(approvals=quorum.missing(need, request.approvers), groups=need["groups"]) for need in unmet],
    )
