"""The desk as a whole page, and the parts of it that its script asks for."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from django_htmx.middleware import HtmxDetails

from approvals.actions.decline_several import decline_several
from approvals.actors import Actor, Role
from approvals.errors import Invalid, TooLarge
from approvals.models import Request
from approvals.pages.desk.amounts import locale_of
from approvals.pages.desk.answers import answer_request
from approvals.pages.desk.cards import Card, card_for, entry, summary_html
from approvals.pages.desk.filters import read_filters
from approvals.pages.guard import first_page, page
from approvals.queries.desk import PAGE, queue_page, requests_by_id, summarise, waiting_tools
from approvals.queries.desk_background import background_of, neighbours_of
from approvals.queries.gate import current_gate
from approvals.queries.requests import get_request
from approvals.values import Json

HELD = 3 * PAGE


@require_safe
@page()
def desk(http: HttpRequest, actor: Actor) -> HttpResponse:
    return _whole_page(http, actor) if actor.has(Role.REVIEWER) else first_page()


@require_safe
@page(Role.REVIEWER)
def open_request(http: HttpRequest, actor: Actor, request_id: UUID) -> HttpResponse:
    return _whole_page(http, actor, get_request(actor=actor, request_id=request_id))


@require_safe
@page(Role.REVIEWER)
def card(http: HttpRequest, actor: Actor, request_id: UUID) -> HttpResponse:
    return JsonResponse(_entry_with_card(actor, request_id))


@require_safe
@page(Role.REVIEWER)
def queue(http: HttpRequest, actor: Actor) -> HttpResponse:
    """A page of the queue, and what became of the requests that the open page holds."""
    seq = current_gate().seq
    requests, more = queue_page(actor=actor, **_place(http))
    missing = _ids(http.GET.get("held", "")) - {request.id for request in requests}
    held = requests_by_id(actor=actor, ids=missing)
    return JsonResponse(
        {
            "seq": seq,
            "page": [entry(request, seq=seq) for request in requests],
            "more": more,
            "held": [entry(request, seq=seq) for request in held],
            "gone": sorted(missing - {request.id for request in held}),
            "summary": summary_html(summarise(actor=actor)),
        }
    )


@require_POST
@page(Role.REVIEWER)
def answer(http: HttpRequest, actor: Actor, request_id: UUID) -> HttpResponse:
    request = get_request(actor=actor, request_id=request_id)
    locale = locale_of(http.headers.get("Accept-Language", ""))
    outcome = answer_request(actor=actor, request=request, data=http.POST, locale=locale)
    if outcome.applied and not HtmxDetails(http):
        return redirect("request", request.id) if outcome.stay else redirect(f"{reverse('desk')}?last={request.id}")

    # Not looked up afresh as the viewer: their own amendment may have passed it to another group.
    seq = current_gate().seq
    request.refresh_from_db()
    if not HtmxDetails(http):
        return _whole_page(http, actor, request, answering=outcome.context, status=outcome.status)
    shown = entry(request, seq=seq, card=_card(actor, request), answering=None if outcome.applied else outcome.context)
    outdated = neighbours_of(request=request).seen_by(actor) if outcome.applied else []
    return JsonResponse({"applied": outcome.applied, "stay": outcome.stay, "entry": shown, "outdated": outdated})


@require_POST
@page(Role.REVIEWER)
def decline_ticked(http: HttpRequest, actor: Actor) -> HttpResponse:
    ticked, why = http.POST.getlist("ticked"), http.POST.get("why", "")
    try:
        tally = decline_several(actor=actor, revisions=_revisions(ticked), reason=why)
    except (Invalid, TooLarge) as refusal:
        messages.error(http, f"{refusal} Nothing was declined.")
        return _whole_page(http, actor, answering={"ticked": ticked, "why": why}, status=refusal.status)
    if tally.declined:
        messages.success(http, f"Declined {tally.declined} of {len(ticked)}.")
    for request, because in tally.refused:
        name = " ".join(filter(None, (request.action, request.subject[:60], str(request.amount or ""))))
        messages.error(http, f"Not applied to {name}: {because}")
    if tally.unseen:
        messages.error(http, f"Not applied to {tally.unseen} that you may no longer see.")
    return redirect(reverse("desk", query=http.GET))


def _whole_page(
    http: HttpRequest, actor: Actor, chosen: Request | None = None, *, answering: Json | None = None, status: int = 200
) -> HttpResponse:
    place = _place(http)
    requests, more = queue_page(actor=actor, **place)
    shown = chosen or next(iter(requests), None)
    context = {
        "requests": requests,
        "more": more,
        "summary": summarise(actor=actor),
        "chosen": chosen,
        "tools": sorted((waiting_tools(actor=actor) | {place["filters"].tool}) - {""}),
        "groups": sorted(actor.groups),
        "card": shown and _card(actor, shown),
        "last": next(iter(requests_by_id(actor=actor, ids=_ids(http.GET.get("last", "")))), None),
    }
    return render(http, "desk/desk.html", context | place | (answering or {}), status=status)


def _card(actor: Actor, request: Request) -> Card:
    return card_for(actor, request, background_of(request=request))


def _entry_with_card(actor: Actor, request_id: UUID) -> Json:
    seq = current_gate().seq
    request = get_request(actor=actor, request_id=request_id)
    return entry(request, seq=seq, card=_card(actor, request))


def _place(http: HttpRequest) -> Json:
    return {"after": http.GET.get("after", ""), "filters": read_filters(http.GET)}


def _revisions(ticked: list[str]) -> dict[UUID, int]:
    try:
        return {UUID(request_id): int(revision) for request_id, revision in (tick.split(":") for tick in ticked)}
    except ValueError:
        raise Invalid("A tick does not name a request. Open the desk again.") from None


def _ids(text: str) -> set[UUID]:
    parts = text.split(",") if text else []
    if len(parts) > HELD:
        raise Invalid(f"Name at most {HELD} requests.")
    try:
        return {UUID(part) for part in parts}
    except ValueError:
        raise Invalid("This link does not name a request. Open the desk again.") from None
