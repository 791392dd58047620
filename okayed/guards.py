"""ASGI middleware: what is settled before Django or a consumer sees a connection."""

import asyncio
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from approvals import limits
from okayed.protocol import Application, Message, Receive, Send, header, refuse_socket, send_problem


def limit_body(inner: Application) -> Application:
    """Django spools a whole body to disk before it looks at the size."""

    async def application(scope: Message, receive: Receive, send: Send) -> None:
        too_large = int(header(scope, b"content-length") or 0) > limits.BODY_BYTES
        size = 0

        async def counted() -> Mapping[str, Any]:
            nonlocal size, too_large
            message = await receive()
            size += len(message.get("body", b""))
            too_large = size > limits.BODY_BYTES
            # Told that the client has left, Django drops what it has read and sends nothing.
            return {"type": "http.disconnect"} if too_large else message

        if not too_large:
            await inner(scope, counted, send)
        if too_large:
            detail = f"A request body can hold at most {limits.BODY_BYTES:,} bytes."
            await send_problem(send, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)

    return application


def answer_when_cut_short(inner: Application) -> Application:
    """A stopping server cancels its long polls. Their callers are told to ask again."""

    async def application(scope: Message, receive: Receive, send: Send) -> None:
        answered = cut_short = False

        async def watched(message: Mapping[str, Any]) -> None:
            nonlocal answered
            answered = True
            if not cut_short:
                await send(message)

        handling = asyncio.ensure_future(inner(scope, receive, watched))
        try:
            # Django would leave its own tasks behind if cancelled. It tidies up when it sees the response end.
            await asyncio.shield(handling)
        except asyncio.CancelledError:
            cut_short = True
            if not answered:
                await send_problem(send, HTTPStatus.SERVICE_UNAVAILABLE, "The server is stopping. Try again shortly.")
            await handling

    return application


def public_scheme(inner: Application) -> Application:
    """With an https OKAYED_URL, only a visitor who the proxy says came by http is redirected.

    So a proxy that sends no X-Forwarded-Proto causes no loop, and a service on this machine can still call the port.
    """

    async def application(scope: Message, receive: Receive, send: Send) -> None:
        if settings.SECURE_SSL_REDIRECT:
            scope = {**scope, "scheme": "http" if header(scope, b"x-forwarded-proto") == "http" else "https"}
        await inner(scope, receive, send)

    return application


def own_origin_only(inner: Application) -> Application:
    """Browsers send our cookie from any port of the same host, so the whole origin must match."""

    async def application(scope: Message, receive: Receive, send: Send) -> None:
        host, origin = header(scope, b"host"), _origin(header(scope, b"origin"))
        own = {_origin(settings.OKAYED_URL)}
        # The plain-http twin of an https address is foreign too.
        if validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS) and _origin(f"https://{host}") not in own:
            own.add(_origin(f"{'https' if scope.get('scheme') == 'wss' else 'http'}://{host}"))
        await (inner if origin and origin in own else refuse_socket)(scope, receive, send)

    return application


def signed_in_only(inner: Application) -> Application:
    async def application(scope: Message, receive: Receive, send: Send) -> None:
        await (inner if scope["user"].is_authenticated else refuse_socket)(scope, receive, send)

    return application


def _origin(url: str) -> str:
    """As a browser writes it: in lower case, without the scheme's own port."""
    url = url.lower()
    return url.removesuffix(":443" if url.startswith("https:") else ":80")
