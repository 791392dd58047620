"""List, invite and change people, and let a person set a password at their link."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals.actions import invitations
from approvals.actions import people as actions
from approvals.actors import Actor, Role
from approvals.errors import Conflict, Invalid, NotFound
from approvals.models import User
from approvals.pages.guard import error_page, page
from approvals.pages.people.forms import InviteForm, PasswordForm, PersonForm
from approvals.queries.people import get_person, holder_of_link, known_groups, list_people, shortfalls
from approvals.queries.signins import uses_single_sign_on

shows_and_takes_a_form = require_http_methods(["GET", "HEAD", "POST"])


@page(Role.ADMIN)
@require_safe
def people(http: HttpRequest, actor: Actor) -> HttpResponse:
    return render(http, "people/list.html", {"people": list_people(actor=actor), "shortfalls": shortfalls(actor=actor)})


@page(Role.ADMIN)
@shows_and_takes_a_form
@never_cache
def invite(http: HttpRequest, actor: Actor) -> HttpResponse:
    form = InviteForm(http.POST or None, initial={"roles": [Role.REVIEWER]})
    if form.is_valid():
        try:
            return _show_link(http, *invitations.invite(actor=actor, **form.cleaned_data))
        except (Conflict, Invalid) as refusal:
            form.add_error("username", str(refusal))
    context = {"form": form, "groups": known_groups(actor=actor)}
    return render(http, "people/invite.html", context, status=422 if form.errors else 200)


@page(Role.ADMIN)
@shows_and_takes_a_form
def person(http: HttpRequest, actor: Actor, user_id: int) -> HttpResponse:
    user, own, conflict = get_person(actor=actor, user_id=user_id), user_id == actor.user_id, None
    form = PersonForm(http.POST or None, user=user, own=own)
    if form.is_valid():
        try:
            actions.change_person(actor=actor, user_id=user_id, **form.cleaned_data)
        except Conflict as refusal:
            # Keep what was typed, beside what stands now. Saving again is then a deliberate overwrite.
            user, conflict = get_person(actor=actor, user_id=user_id), refusal
            typed = http.POST.copy()
            typed["revision"] = user.revision
            form = PersonForm(typed, user=user, own=own)
        else:
            messages.success(http, f"Saved {user.username}.")
            return redirect("people")
    context = {"person": user, "own": own, "form": form, "conflict": conflict, "groups": known_groups(actor=actor)}
    context["single_sign_on"] = uses_single_sign_on(user_id=user_id)
    return render(http, "people/person.html", context, status=409 if conflict else 422 if form.errors else 200)


@page(Role.ADMIN)
@require_POST
def set_active(http: HttpRequest, actor: Actor, user_id: int, active: bool) -> HttpResponse:
    user = actions.set_active(actor=actor, user_id=user_id, active=active)
    messages.success(http, f"{'Reactivated' if active else 'Deactivated'} {user.username}.")
    return redirect("people")


@page(Role.ADMIN)
@require_POST
@never_cache
def link(http: HttpRequest, actor: Actor, user_id: int) -> HttpResponse:
    return _show_link(http, *invitations.make_link(actor=actor, user_id=user_id))


@shows_and_takes_a_form
@never_cache
def welcome(http: HttpRequest) -> HttpResponse:
    """Signs nobody in, so that a link is no way round a second factor. Opening it spends nothing."""
    token, form = http.GET.get("token", ""), PasswordForm(http.POST or None)
    try:
        user = holder_of_link(token=token)
        if form.is_valid():
            invitations.use_link(token=token, password=form.cleaned_data["password"])
            messages.success(http, f"Your password is set. Sign in as {user.username}.")
            return redirect(settings.LOGIN_URL)
    except NotFound as refusal:
        return error_page(http, status=404, heading="This link does not work", message=str(refusal))
    except Invalid as refusal:
        form.add_error("password", str(refusal))
    return render(http, "people/welcome.html", {"person": user, "form": form}, status=422 if form.errors else 200)


def link_path(token: str) -> str:
    # In the query, which Django's log leaves out.
    return reverse("welcome", query={"token": token})


def _show_link(http: HttpRequest, user: User, token: str) -> HttpResponse:
    address = http.build_absolute_uri(settings.OKAYED_URL + link_path(token))
    return render(http, "people/link.html", {"person": user, "secret": address})
