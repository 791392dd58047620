"""Who may open a page, and what everyone else is told."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from approvals.actors import Role
from approvals.errors import Refused

View = Callable[..., HttpResponseBase]

_HEADINGS = {
    403: "You do not have access to this",
    404: "Not found",
    409: "This has changed",
    413: "That is too large",
    429: "Too many attempts",
}


def page(*roles: Role) -> Callable[[View], View]:
    """Calls `view(http, actor, ...)` for a person with any of the roles; with none named, for anyone signed in."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(http: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not http.user.is_authenticated:
                return _sign_in_first(http)
            actor = http.user.as_actor()
            if roles and not actor.has(*roles):
                message = f"This page needs the {' or '.join(roles)} role, which {actor.name} does not have."
                return error_page(http, status=403, message=f"{message} An admin can grant it.")
            try:
                return view(http, actor, *args, **kwargs)
            except Refused as refusal:
                return error_page(http, status=refusal.status, message=str(refusal))

        return guarded

    return decorate


def first_page() -> HttpResponse:
    """Leads to the first page that the person's roles open, or tells them that they have no role yet."""
    return redirect(settings.LOGIN_REDIRECT_URL)


def error_page(http: HttpRequest, *, status: int, message: str, heading: str = "") -> HttpResponse:
    """For htmx only the message, which base.js shows without disturbing the open page."""
    if HtmxDetails(http):
        return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
    heading = heading or _HEADINGS.get(status, "That did not work")
    return render(http, "error.html", {"status": status, "heading": heading, "message": message}, status=status)


def _sign_in_first(http: HttpRequest) -> HttpResponse:
    if HtmxDetails(http):
        return HttpResponseClientRedirect(redirect_to_login(_open_page(http, header="HX-Current-URL")).url)
    if http.method in ("GET", "HEAD"):
        return redirect_to_login(http.get_full_path())
    # A form's address may answer nothing but POST, so return to the page that held the form.
    return redirect_to_login(_open_page(http, header="Referer"))


def _open_page(http: HttpRequest, *, header: str) -> str:
    try:
        return urlsplit(http.headers.get(header, ""))._replace(scheme="", netloc="").geturl() or "/"
    except ValueError:
        return "/"
