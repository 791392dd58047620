"""OKAYED_REQUIRE_TOTP: a session opens nothing until it has given a code from the person's present authenticator."""

from typing import Any

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions.backends.base import SessionBase
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from approvals.queries.signins import totp_id
from okayed.protocol import Application, Message, Receive, Send, refuse_socket
from okayed.signin.events import PASSED_TOTP

_ON_THE_WAY = {
    "account_login",
    "account_logout",
    "account_reauthenticate",
    "mfa_activate_totp",
    "mfa_reauthenticate",
    "openid_connect_callback",
    "openid_connect_login",
    "sso_confirm",
}


def _missing_step(user: Any, session: SessionBase) -> str | None:
    if (present := totp_id(user_id=user.pk)) is None:
        return "mfa_activate_totp"
    return None if session.get(PASSED_TOTP) == present else "mfa_reauthenticate"


class RequireTotp(MiddlewareMixin):
    def __init__(self, get_response: Any) -> None:
        if not settings.OKAYED_REQUIRE_TOTP:
            raise MiddlewareNotUsed
        super().__init__(get_response)

    def process_view(self, http: HttpRequest, *view: Any) -> HttpResponse | None:
        # The API takes keys, never a session.
        if http.path_info.startswith("/api/") or (http.resolver_match and http.resolver_match.view_name in _ON_THE_WAY):
            return None
        if not http.user.is_authenticated or not (step := _missing_step(http.user, http.session)):
            return None
        if HtmxDetails(http):
            return HttpResponseClientRedirect(reverse(step))
        return redirect_to_login(http.get_full_path() if http.method == "GET" else "/", login_url=step)


def on_sockets(inner: Application) -> Application:
    async def application(scope: Message, receive: Receive, send: Send) -> None:
        missing = await database_sync_to_async(_missing_step)(scope["user"], scope["session"])
        await (refuse_socket if missing else inner)(scope, receive, send)

    return application if settings.OKAYED_REQUIRE_TOTP else inner
