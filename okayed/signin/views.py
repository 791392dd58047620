"""The pages where allauth's own view does not fit as it is."""

from allauth.mfa.totp import views as totp
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.module_loading import import_string

from approvals.actors import Actor
from approvals.pages.guard import View, page
from okayed.middleware import CONTENT_SECURITY_POLICY


@page()
def no_password(http: HttpRequest, actor: Actor) -> HttpResponse:
    """Nobody gives themselves a first password: it would still work after their provider had shut them out."""
    if http.user.is_authenticated and http.user.has_usable_password():
        return redirect("account_change_password")
    return render(http, "account/password_set.html")


def activate_totp(http: HttpRequest) -> HttpResponseBase:
    """The QR code is a data: image, which no other page may show."""
    response = totp.activate_totp(http)
    response["Content-Security-Policy"] = f"{CONTENT_SECURITY_POLICY}; img-src 'self' data:"
    return response


def on_first_use(dotted_path: str) -> View:
    """For views that import WebAuthn, which would slow the start of every process."""

    def view(http: HttpRequest) -> HttpResponseBase:
        loaded: View = import_string(dotted_path)
        return loaded(http)

    return view


def enter_code(http: HttpRequest) -> HttpResponseBase:
    """allauth takes a form with no code for a security key's answer, even where security keys are off."""
    if http.method == "POST" and "code" not in http.POST:
        return redirect("mfa_authenticate")
    return on_first_use("allauth.mfa.base.views.authenticate")(http)
