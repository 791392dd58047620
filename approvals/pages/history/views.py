"""The history, each request's record and the list of events. All only read."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.actors import Actor, Role
from approvals.errors import Invalid
from approvals.pages.guard import page
from approvals.pages.history import timeline
from approvals.pages.history.event_rows import event_row
from approvals.pages.history.forms import DaysForm, EventForm, FilterForm, periods
from approvals.queries.event_list import list_events, people_names
from approvals.queries.history import matching, page_of, suggestions, summarise
from approvals.queries.records import differing, freeze, get_trail
from approvals.queries.verification import last_verification


@require_safe
@page(Role.AUDITOR)
def history(http: HttpRequest, actor: Actor) -> HttpResponse:
    form = FilterForm(http.GET)
    context = _frame(actor, form) | {"suggestions": suggestions(actor=actor)}
    if form.is_valid():
        rows = matching(actor=actor, filters=form.filters())
        shown = page_of(rows, before=_seq(http, "before"), after=_seq(http, "after"))
        context |= {"page": shown, "differing": differing(actor=actor, requests=shown.requests)}
        if "totals" in http.GET:
            context["summary"] = summarise(rows)
    return render(http, "history/list.html", context)


@require_safe
@page(Role.AUDITOR)
def totals(http: HttpRequest, actor: Actor) -> HttpResponse:
    """Asked for once the rows are shown, since adding up a long history takes a while."""
    rows = matching(actor=actor, filters=FilterForm(http.GET).or_refuse().filters())
    return render(http, "history/totals.html", {"summary": summarise(rows)})


@require_safe
@page(Role.AUDITOR)
def events(http: HttpRequest, actor: Actor) -> HttpResponse:
    form = EventForm(http.GET)
    context = _frame(actor, form) | {"suggestions": {"actor": people_names(actor=actor)}}
    if form.is_valid():
        shown = list_events(actor=actor, filters=form.filters(), cursor=_seq(http, "before"))
        context |= {"rows": [event_row(checked) for checked in shown.items], "older": shown.next}
    return render(http, "history/events.html", context)


@require_safe
@page(Role.AUDITOR)
def record(http: HttpRequest, actor: Actor, request_id: UUID) -> HttpResponse:
    trail = get_trail(actor=actor, request_id=request_id)
    if not trail.steps:
        return render(http, "history/unproven.html", {"trail": trail})
    context = {
        "trail": trail,
        "item": trail.latest,
        "frozen": freeze(trail, decision_seq=_seq(http, "decision")),
        "moments": [timeline.moment(step) for step in trail.steps],
    }
    return render(http, "history/record.html", context)


def _frame(actor: Actor, form: DaysForm) -> dict[str, Any]:
    return {
        "form": form,
        "filtered": form.has_changed(),
        "periods": [(label, since.isoformat(), until.isoformat()) for label, (since, until) in periods().items()],
        "zone": timezone.get_current_timezone_name(),
        "verification": last_verification(actor=actor),
    }


def _seq(http: HttpRequest, name: str) -> int | None:
    if not (text := http.GET.get(name)):
        return None
    if not text.isdecimal() or len(text) > 18:
        raise Invalid(f"“{name}” in this address must be the number of an event.")
    return int(text)
