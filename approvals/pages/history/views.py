"""The history, each request's record and the list of events. All only read."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.actors import Actor, Role
from approvals.errors import Invalid, NotFound
from approvals.pages.guard import page
from approvals.pages.history import timeline
from approvals.pages.history.event_rows import event_row
from approvals.pages.history.forms import DaysForm, EventForm, FilterForm, periods
from approvals.queries.event_list import list_events, people_names
from approvals.queries.history import PAGE_SIZE, matching, page_of, suggestions, summarise
from approvals.queries.listing import fingerprint, listed
from approvals.queries.records import differing, freeze, get_trail
from approvals.queries.verification import last_verification


@require_safe
@page(Role.AUDITOR)
def history(http: HttpRequest, actor: Actor) -> HttpResponse:
    form = FilterForm(http.GET)
    # Each row asks for `differing`, and a template is slow to find that a name is missing.
    context = _frame(actor, form) | {"suggestions": suggestions(actor=actor), "differing": {}}
    if form.is_valid():
        filters = form.filters()
        shown = context["page"] = page_of(
            actor=actor, filters=filters, before=_seq(http, "before"), after=_seq(http, "after")
        )
        # What otherwise loads after the rows, for a browser without JavaScript.
        if "whole" in http.GET:
            context["differing"] = differing(actor=actor, shown=shown.rows)
            context["summary"] = summarise(matching(actor=actor, filters=filters))
    return render(http, "history/list.html", context)


@require_safe
@page(Role.AUDITOR)
def check(http: HttpRequest, actor: Actor) -> HttpResponse:
    """Asked for once the rows are shown, since their signatures take longer than finding and drawing them."""
    if not 0 < len(given := http.GET.getlist("row")) <= PAGE_SIZE:
        raise Invalid(f"This address must name from 1 to {PAGE_SIZE} rows.")
    rows = listed(actor=actor, seqs=[_number("row", text) for text in given])
    if len(rows) < len(given):
        raise NotFound("Some of these rows are not in the table of requests, so they could not be checked.")
    stale = fingerprint(rows) != http.GET.get("shown")
    context = {"rows": rows, "stale": stale, "differing": differing(actor=actor, shown=rows)}
    return render(http, "history/checked.html", context)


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
    if not trail.events:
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
    return _number(name, text) if (text := http.GET.get(name)) else None


def _number(name: str, text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise Invalid(f"“{name}” in this address must be the number of an event.")
    return int(text)
