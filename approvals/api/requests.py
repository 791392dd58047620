"""The routes that submit and read requests."""

from uuid import UUID

import ninja
from ninja import Query, Router
from pydantic import Field

from approvals import limits, live
from approvals.actions import outside
from approvals.api.auth import KeyedRequest
from approvals.api.inputs import Body, Paging, Waiting
from approvals.api.problems import documented
from approvals.api.schemas import RequestOut, RequestsOut
from approvals.models import Request
from approvals.policy.document import TOOL_NAME
from approvals.queries.paging import page_of
from approvals.queries.requests import get_request, visible_requests
from approvals.states import Status
from approvals.values import Json

router = Router(tags=["Requests"])


class RequestFilters(Paging):
    status: Status | None = None
    run: UUID | None = None


class CallIn(Body):
    key: str = Field(
        description="Yours to choose, one for each call. Sending it again gives the same request.",
        examples=["ticket-1042-credit"],
        json_schema_extra={"minLength": 1, "maxLength": limits.NAME_CHARS},
    )
    tool: str = Field(
        description="The name that policy knows it by.",
        examples=["grant_credit"],
        json_schema_extra={"pattern": TOOL_NAME},
    )
    arguments: Json = Field(examples=[{"account_id": "A-17", "cents": 2500}])
    customer: str | None = Field(None, description="Whom the agent acts for.", examples=["ada"])
    conversation: str | None = Field(None, description="A decline holds within it.", examples=["ticket-1042"])
    context: Json | str | None = Field(
        None,
        description="Facts by name, or plain text. Reviewers see it as the agent's word, and policy never reads it.",
        examples=[{"Plan": "Team"}],
    )


@router.post("/requests", response={200: RequestOut, 201: RequestOut}, openapi_extra=documented(403, 409, 413, 422))
def submit_request(request: KeyedRequest, body: CallIn) -> ninja.Status[RequestOut]:
    """Needs an `agent` key. The same `key` again gives the same request with 200, or 409 if the body differs."""
    submitted, new = outside.submit_call(
        actor=request.auth,
        key=body.key,
        tool=body.tool,
        arguments=body.arguments,
        customer=body.customer or "",
        conversation=body.conversation or "",
        context=body.context or "",
    )
    return ninja.Status(201 if new else 200, RequestOut.of(submitted, request.auth))


@router.get("/requests", response=RequestsOut, openapi_extra=documented(422))
def list_requests(request: KeyedRequest, query: Query[RequestFilters]) -> RequestsOut:
    """The requests that this key may see, oldest first."""
    rows = visible_requests(request.auth)
    if query.status:
        rows = rows.filter(status=query.status)
    if query.run:
        rows = rows.filter(run_id=query.run)
    page = page_of(rows, cursor=query.cursor, limit=query.limit)
    return RequestsOut(
        items=[RequestOut.of(row, request.auth) for row in page.items], next=str(page.next) if page.next else None
    )


@router.get("/requests/{request_id}", response=RequestOut, openapi_extra=documented(404, 422))
async def read_request(request: KeyedRequest, request_id: UUID, query: Query[Waiting]) -> RequestOut:
    """`wait` holds the call open while the request is `pending`."""
    return await live.read_until(
        lambda: RequestOut.of(get_request(actor=request.auth, request_id=request_id), request.auth),
        lambda seen: seen.status != Status.PENDING,
        model=Request,
        row_id=request_id,
        seconds=query.wait,
    )
