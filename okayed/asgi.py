"""The ASGI application. Django is set up already: `okayed serve` is the way to run it."""

from typing import Any, cast

from channels.auth import AuthMiddlewareStack
from channels.routing import URLRouter
from django.core.handlers.asgi import ASGIHandler
from django.urls import re_path

from approvals.routing import websocket_urlpatterns
from okayed import guards
from okayed.api_handler import ApiHandler, is_api_call
from okayed.health import healthz
from okayed.protocol import Message, Receive, Send, refuse_socket
from okayed.signin import required

_routes: Any = URLRouter([*websocket_urlpatterns, re_path("", cast("Any", refuse_socket))])
_with_user: Any = AuthMiddlewareStack(cast("Any", guards.signed_in_only(required.on_sockets(_routes))))
_sockets = guards.own_origin_only(_with_user)
_pages, _api = (
    guards.answer_when_cut_short(guards.limit_body(guards.public_scheme(cast("Any", handler))))
    for handler in (ASGIHandler(), ApiHandler())
)


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        await _sockets(scope, receive, send)
    elif scope["path"] in ("/healthz", "/healthz/"):
        await healthz(scope, receive, send)
    elif is_api_call(scope["path"]):
        await _api(scope, receive, send)
    else:
        await _pages(scope, receive, send)
