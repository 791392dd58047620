"""`/healthz`. It is answered ahead of Django, because a load balancer's probe names no allowed host."""

import asyncio
from http import HTTPStatus

from django.db import Error, connections

from approvals.models import Gate
from okayed.protocol import Message, Receive, Send, send_json

ANSWER_SECONDS = 3


async def healthz(scope: Message, receive: Receive, send: Send) -> None:
    try:
        await asyncio.wait_for(asyncio.to_thread(_read_a_row), ANSWER_SECONDS)
    except (Error, TimeoutError):
        await send_json(send, HTTPStatus.SERVICE_UNAVAILABLE, {"status": "unavailable", "database": "unreachable"})
    else:
        await send_json(send, HTTPStatus.OK, {"status": "ok", "database": "ok"})


def _read_a_row() -> None:
    try:
        Gate.objects.exists()
    finally:
        connections.close_all()
