"""List, make and revoke API keys."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from approvals.actions.keys import add_key, revoke_key
from approvals.actors import PERSON_ROLES, Actor, Role
from approvals.models import Scope
from approvals.pages.cleaning import cleaned
from approvals.pages.guard import page
from approvals.queries.keys import visible_keys

KEYS_A_PAGE = 50


class KeyForm(forms.Form):
    name = forms.CharField()
    scope = forms.TypedChoiceField(choices=[(scope.value, scope.value) for scope in Scope], coerce=Scope)


@page(*PERSON_ROLES)
@require_safe
def keys(http: HttpRequest, actor: Actor) -> HttpResponse:
    context = {
        "keys": Paginator(visible_keys(actor=actor), KEYS_A_PAGE).get_page(http.GET.get("page")),
        "admin": actor.has(Role.ADMIN),
        "own_scopes": [scope for scope in Scope if actor.has(scope.role)],
    }
    return render(http, "keys/list.html", context)


@page(*PERSON_ROLES)
@require_POST
@never_cache
def new_key(http: HttpRequest, actor: Actor) -> HttpResponse:
    """Answers with the key itself: a redirect would have to carry it in an address or the session."""
    asked = cleaned(KeyForm(http.POST))
    return render(http, "keys/made.html", {**asked, "secret": add_key(actor=actor, **asked)})


@page(*PERSON_ROLES)
@require_POST
def revoke(http: HttpRequest, actor: Actor, key_id: int) -> HttpResponse:
    messages.success(http, f"Revoked {revoke_key(actor=actor, key_id=key_id)}.")
    return redirect("keys")
