"""The shop's chat page, and the demo's one-click sign-in."""

from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from agent import limits
from agent.models import Run
from agent.queries import get_run
from approvals import live
from approvals.errors import Refused
from approvals.models import User
from approvals.pages.guard import error_page, first_page
from okayed.demo import chat
from okayed.demo.models import Customer
from okayed.demo.people import PEOPLE
from okayed.demo.standin import server as standin
from okayed.demo.stock import VISITOR

POLL_SECONDS = 25


def shell(http: HttpRequest) -> dict[str, Any]:
    """For the demo's parts of every page."""
    return {"demo": {"people": PEOPLE if settings.OKAYED_DEMO else ()}}


@require_GET
def shop(http: HttpRequest) -> HttpResponse:
    customer = get_object_or_404(Customer, email=VISITOR)
    context = {"customer": customer, "standing_in": standin.in_use(), "message_chars": limits.MESSAGE_CHARS}
    return render(http, "demo/shop.html", context | chat.view_of(chat.run_of(http.session)))


@require_GET
async def updates(http: HttpRequest) -> HttpResponse:
    """A long poll: answers once the conversation differs from the version that the page has `seen`."""

    def is_news(run: Run | None) -> bool:
        return chat.version_of(run) != http.GET.get("seen")

    run = await sync_to_async(chat.run_of)(http.session)
    if run and not is_news(run):
        read = partial(get_run, actor=chat.SHOP, run_id=run.id)
        run = await live.read_until(read, is_news, model=Run, row_id=run.id, seconds=POLL_SECONDS)
    if not is_news(run):
        return HttpResponse(status=204)
    return await sync_to_async(lambda: render(http, "demo/updates.html", chat.view_of(run)))()


@require_POST
def say(http: HttpRequest) -> HttpResponse:
    try:
        chat.say(http.session, http.POST.get("message", "").strip())
    except Refused as refusal:
        return error_page(http, status=refusal.status, message=str(refusal))
    return HttpResponse(status=204)


@require_POST
def start_over(http: HttpRequest) -> HttpResponse:
    """A request that is waiting stays on the desk, as it would if the customer closed the tab."""
    http.session.pop(chat.SESSION_KEY, None)
    return redirect("demo:shop")


@require_POST
def sign_in_as(http: HttpRequest) -> HttpResponse:
    users = User.objects.filter(is_active=True, username__in=[person.username for person in PEOPLE])
    user = get_object_or_404(users, username=http.POST.get("username"))
    run_id = http.session.get(chat.SESSION_KEY)
    login(http, user)
    # Changing person empties the session, but the visitor is still the same customer.
    http.session[chat.SESSION_KEY] = run_id
    return first_page()
