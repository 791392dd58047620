"""The route that lets a log collector follow the audit log."""

from ninja import Query, Router, Schema
from pydantic import Field

from approvals.api.auth import KeyedRequest
from approvals.api.inputs import Paging
from approvals.api.problems import documented
from approvals.audit.entries import Entry
from approvals.models import Event
from approvals.queries.events import all_events
from approvals.queries.paging import page_of

router = Router(tags=["Audit"])


class Following(Paging):
    after: int = Field(0, ge=0, lt=2**63, description="The `seq` of the last event that you have.")


class EventOut(Schema):
    """The same as a line of the JSON Lines export. The fields before `body` are unsigned copies of parts of it."""

    seq: int
    name: str
    time: str
    actor: str
    tool: str
    request_id: str | None
    run_id: str | None
    customer_key: str
    body: str = Field(description="The signed record: canonical JSON, as text.")
    signature: str
    content: str = Field(description="Personal content: JSON, as text. Empty if there was none, or if it was erased.")
    salt: str

    @classmethod
    def of(cls, event: Event) -> "EventOut":
        entry = Entry.from_row(vars(event))
        return cls(**entry.columns, **{part: getattr(entry, part) for part in Entry.PARTS})


class EventsOut(Schema):
    items: list[EventOut]
    next: str | None


@router.get("/audit/events", response=EventsOut, openapi_extra=documented(403, 422))
def list_events(request: KeyedRequest, query: Query[Following]) -> EventsOut:
    """The audit log, oldest first. Its numbers have no gaps, so the last `seq` is all that a collector must keep."""
    page = page_of(all_events(actor=request.auth), cursor=max(query.after, query.cursor or 0), limit=query.limit)
    return EventsOut(items=[*map(EventOut.of, page.items)], next=str(page.next) if page.next else None)
