"""The history as files. An export is logged, so it takes a POST, which no link preview sends."""

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.views.decorators.http import require_POST, require_safe

from approvals.actions.exports import record_export
from approvals.actors import Actor, Role
from approvals.audit import jsonl, spreadsheet
from approvals.pages import attachments
from approvals.pages.guard import page
from approvals.pages.history.forms import FilterForm
from approvals.queries.events import read_log
from approvals.queries.history import matching
from approvals.queries.records import stream_steps
from approvals.queries.verification import checkpoint_text


@require_POST
@page(Role.AUDITOR)
def requests_csv(http: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    form = FilterForm(http.GET).or_refuse()
    rows = matching(actor=actor, filters=form.filters())
    record_export(actor=actor, file_format="csv", filters=form.as_typed())
    lines = spreadsheet.lines(stream_steps(rows))
    return attachments.streamed(lines, "requests", "csv", "text/csv")


@require_POST
@page(Role.AUDITOR)
def log_jsonl(http: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    record_export(actor=actor, file_format="jsonl", filters={})
    lines = jsonl.lines(*read_log(actor=actor))
    return attachments.streamed(lines, "log", "jsonl", "application/jsonl")


@require_safe
@page(Role.AUDITOR)
def checkpoint(http: HttpRequest, actor: Actor) -> HttpResponse:
    """Holds nothing personal, so it is not logged."""
    return HttpResponse(checkpoint_text(actor=actor), headers=attachments.headers("checkpoint", "txt", "text/plain"))
