"""The history as files. An export is logged, so it takes a POST, which no link preview sends."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from approvals.actions.exports import record_export
from approvals.actors import Actor, Role
from approvals.audit import jsonl, spreadsheet
from approvals.pages.guard import page
from approvals.pages.history.forms import FilterForm
from approvals.queries.events import read_log
from approvals.queries.history import matching
from approvals.queries.records import stream_steps
from approvals.queries.verification import checkpoint_text

CHUNK_CHARS = 2**18


@require_POST
@page(Role.AUDITOR)
def requests_csv(http: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    form = FilterForm(http.GET).or_refuse()
    rows = matching(actor=actor, filters=form.filters())
    record_export(actor=actor, file_format="csv", filters=form.as_typed())
    lines = spreadsheet.lines(stream_steps(rows))
    return StreamingHttpResponse(_chunks(lines), headers=_attachment("requests", "csv", "text/csv"))


@require_POST
@page(Role.AUDITOR)
def log_jsonl(http: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    record_export(actor=actor, file_format="jsonl", filters={})
    lines = jsonl.lines(*read_log(actor=actor))
    return StreamingHttpResponse(_chunks(lines), headers=_attachment("log", "jsonl", "application/jsonl"))


@require_safe
@page(Role.AUDITOR)
def checkpoint(http: HttpRequest, actor: Actor) -> HttpResponse:
    """Holds nothing personal, so it is not logged."""
    return HttpResponse(checkpoint_text(actor=actor), headers=_attachment("checkpoint", "txt", "text/plain"))


def _attachment(name: str, extension: str, media_type: str) -> dict[str, str | None]:
    filename = f"okayed-{name}-{timezone.localtime():%Y-%m-%d-%H%M}.{extension}"
    return {
        "Content-Type": f"{media_type}; charset=utf-8",
        "Content-Disposition": content_disposition_header(as_attachment=True, filename=filename),
    }


async def _chunks(lines: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would read a plain iterator to its end before sending any of it."""
    while chunk := await sync_to_async(_next_chunk)(lines):
        yield chunk


def _next_chunk(lines: Iterator[str]) -> str:
    taken, size = [], 0
    try:
        while size < CHUNK_CHARS and (line := next(lines, "")):
            taken.append(line)
            size += len(line)
    finally:
        connection.close()  # A slow reader must not keep one from the pool.
    return "".join(taken)
