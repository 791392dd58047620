"""The routes by which an agent that runs elsewhere claims its request, reports on it or withdraws it."""

from typing import Any
from uuid import UUID

from ninja import Router
from pydantic import Field

from approvals.actions import outside
from approvals.api.auth import KeyedRequest
from approvals.api.inputs import Body
from approvals.api.problems import documented
from approvals.api.schemas import RequestOut
from approvals.values import as_text

router = Router(tags=["Requests"])


class OutcomeIn(Body):
    ok: bool | None = Field(
        strict=True,
        description="`false` promises that nothing happened. `null` says that you cannot tell.",
        examples=[True],
    )
    result: Any = Field("", description="What the tool returned, or its error.", examples=["Credited $25.00."])


@router.post("/requests/{request_id}/claim", response=RequestOut, openapi_extra=documented(403, 404, 409))
def claim_request(request: KeyedRequest, request_id: UUID) -> RequestOut:
    """Needs an `agent` key. Succeeds once: run the `arguments` of this answer, then report the outcome."""
    return RequestOut.of(outside.claim_call(actor=request.auth, request_id=request_id), request.auth)


@router.post("/requests/{request_id}/outcome", response=RequestOut, openapi_extra=documented(403, 404, 409, 413, 422))
def report_outcome(request: KeyedRequest, request_id: UUID, body: OutcomeIn) -> RequestOut:
    """Needs an `agent` key. A claim that is not reported in time becomes `unknown`, but a late report still counts."""
    reported = outside.report_call(actor=request.auth, request_id=request_id, ok=body.ok, result=as_text(body.result))
    return RequestOut.of(reported, request.auth)


@router.post("/requests/{request_id}/withdraw", response=RequestOut, openapi_extra=documented(403, 404, 409))
def withdraw_request(request: KeyedRequest, request_id: UUID) -> RequestOut:
    """Needs an `agent` key. Cancels a request that has not been claimed."""
    return RequestOut.of(outside.withdraw_call(actor=request.auth, request_id=request_id), request.auth)
