"""The reports page."""

from collections import Counter
from datetime import date, timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.actors import Actor, Role
from approvals.pages.guard import page
from approvals.pages.reports import charts
from approvals.pages.reports.forms import PeriodForm
from approvals.queries.reports import Report, report

OUTCOMES = {
    "automatic": "Automatic",
    "approved": "Approved by people",
    "declined": "Declined or sent back",
    "blocked": "Blocked",
    "lapsed": "Expired or cancelled",
    "waiting": "Waiting",
}
BANDS = ("Under 1 min", "1 to 5 min", "5 to 15 min", "15 min to 1 h", "1 to 4 h", "4 to 24 h", "24 h or more")


@require_safe
@page(Role.AUDITOR)
def reports(http: HttpRequest, actor: Actor) -> HttpResponse:
    form = PeriodForm(http.GET)
    context: dict[str, Any] = {"form": form, "zone": timezone.get_current_timezone_name()}
    if form.is_valid():
        since, before = form.moments()
        found = report(actor=actor, since=since, before=before)
        context |= _volume(found, form.cleaned_data["since"], form.cleaned_data["until"])
        context |= {
            "report": found,
            "bands": list(zip(BANDS, found.waits.bands, strict=True)),
            "decided": sum(found.waits.bands),
        }
    return render(http, "reports/reports.html", context)


def _volume(found: Report, first: date, last: date) -> dict[str, Any]:
    days = [first + timedelta(days=number) for number in range((last - first).days + 1)]
    counts = {day: {kind: found.days.get(day, Counter())[kind] for kind in OUTCOMES} for day in days}
    totals = sum(found.days.values(), Counter[str]())
    return {
        "chart": charts.stacked([_stack(day, counts[day]) for day in days]),
        "days": [(day, list(counts[day].values()), sum(counts[day].values())) for day in days],
        "outcomes": [(kind, label, totals[kind]) for kind, label in OUTCOMES.items()],
        "total": totals.total(),
        "automatic": totals["automatic"],
    }


def _stack(day: date, counts: dict[str, int]) -> charts.Stack:
    label = f"{day.day} {day:%b}"
    parts = ", ".join(f"{count:,} {OUTCOMES[kind].lower()}" for kind, count in counts.items() if count)
    return charts.Stack(label, f"{label}: {parts}", counts)
