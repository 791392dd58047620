"""The routes that read requests."""

from uuid import UUID

from ninja import Query, Router

from approvals import live
from approvals.api.auth import KeyedRequest
from approvals.api.inputs import Paging, Waiting
from approvals.api.problems import documented
from approvals.api.schemas import RequestOut, RequestsOut
from approvals.models import Request
from approvals.queries.paging import page_of
from approvals.queries.requests import get_request, visible_requests
from approvals.states import Status

router = Router(tags=["Requests"])


class RequestFilters(Paging):
    status: Status | None = None
    run: UUID | None = None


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
