"""A random sample of the filtered history. Its address holds all that decides which requests it has."""

import secrets
from typing import Any

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from approvals.actions.exports import record_export
from approvals.actors import Actor, Role
from approvals.audit import spreadsheet
from approvals.errors import NotFound
from approvals.pages import attachments
from approvals.pages.cleaning import cleaned
from approvals.pages.guard import page
from approvals.pages.history.forms import FilterForm
from approvals.pages.reports.forms import DEFAULT_SIZE, SampleForm
from approvals.queries.listing import listed
from approvals.queries.records import differing, stream_steps
from approvals.queries.sample import draw, newest_event, population


@require_safe
@page(Role.AUDITOR)
def sample(http: HttpRequest, actor: Actor) -> HttpResponse:
    if not all(http.GET.get(name) for name in SampleForm.base_fields):
        return _pin(http, actor)
    form, settings = FilterForm(http.GET), SampleForm(http.GET)
    context: dict[str, Any] = {"form": form, "settings": settings}
    if form.is_valid() and settings.is_valid():
        chosen = settings.cleaned_data
        with timezone.override(chosen["zone"]):
            among = population(actor=actor, filters=form.filters(), through=chosen["through"])
        drawn = draw(among.requests, seed=chosen["seed"], size=chosen["size"])
        rows = listed(actor=actor, seqs=list(drawn.values_list("seq", flat=True)))
        context |= {
            "rows": rows,
            "differing": differing(actor=actor, shown=rows),
            "among": among.requests.count(),
            "cutoff": among.cutoff,
        }
    return render(http, "reports/sample.html", context)


@require_POST
@page(Role.AUDITOR)
def sample_csv(http: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    """The sample, or all that it was drawn from."""
    form, chosen = FilterForm(http.GET).or_refuse(), cleaned(SampleForm(http.GET))
    with timezone.override(chosen["zone"]):
        rows = population(actor=actor, filters=form.filters(), through=chosen["through"]).requests
        filters = form.as_typed() | {"through": str(chosen["through"])}
    name = "population" if "population" in http.POST else "sample"
    if name == "sample":
        rows = draw(rows, seed=chosen["seed"], size=chosen["size"])
        filters |= {"seed": chosen["seed"], "size": str(chosen["size"])}
    record_export(actor=actor, file_format="csv", filters=filters)
    lines = spreadsheet.lines(stream_steps(rows))
    return attachments.streamed(lines, name, "csv", "text/csv")


def _pin(http: HttpRequest, actor: Actor) -> HttpResponse:
    if (through := newest_event(actor=actor)) is None:
        raise NotFound("The history is empty, so there is nothing to draw from.")
    zone = timezone.get_current_timezone_name()
    query = http.GET.copy()
    for name, value in {"size": DEFAULT_SIZE, "seed": secrets.token_hex(4), "through": through, "zone": zone}.items():
        query[name] = query.get(name) or str(value)
    return redirect(f"{http.path}?{query.urlencode()}")
