"""The history and each request's record. Both only read."""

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
from approvals.pages.history.forms import FilterForm, periods
from approvals.queries.history import matching, page_of, suggestions, summarise
from approvals.queries.records import get_record


@require_safe
@page(Role.AUDITOR)
def history(http: HttpRequest, actor: Actor) -> HttpResponse:
    form = FilterForm(http.GET)
    context: dict[str, Any] = {
        "form": form,
        "filtered": form.has_changed(),
        "periods": [(label, since.isoformat(), until.isoformat()) for label, (since, until) in periods().items()],
        "suggestions": suggestions(actor=actor),
        "zone": timezone.get_current_timezone_name(),
    }
    if not form.is_valid():
        return render(http, "history/list.html", context)
    rows = matching(actor=actor, filters=form.filters())
    context["page"] = page_of(rows, before=_seq(http, "before"), after=_seq(http, "after"))
    context["summary"] = summarise(rows)
    return render(http, "history/list.html", context)


@require_safe
@page(Role.AUDITOR)
def record(http: HttpRequest, actor: Actor, request_id: UUID) -> HttpResponse:
    found = get_record(actor=actor, request_id=request_id, decision_seq=_seq(http, "decision"))
    moments = [timeline.moment(step) for step in found.steps]
    context = {"record": found, "item": found.latest, "seen": found.seen, "moments": moments}
    # In a template, a fact named "items" would hide the method.
    context["facts"] = list(found.seen.facts.items())
    return render(http, "history/record.html", context)


def _seq(http: HttpRequest, name: str) -> int | None:
    if not (text := http.GET.get(name)):
        return None
    if not text.isdecimal() or len(text) > 18:
        raise Invalid(f"“{name}” in this address must be the number of an event.")
    return int(text)
