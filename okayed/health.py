"""`/healthz`. It is answered ahead of Django, because a load balancer's probe names no allowed host."""

import asyncio
from http import HTTPStatus

from django.db import Error, connections

from approvals.queries.monitoring import live_workers
from okayed.protocol import Message, Receive, Send, send_json

ANSWER_SECONDS = 3


async def healthz(scope: Message, receive: Receive, send: Send) -> None:
    try:
        workers = await asyncio.wait_for(asyncio.to_thread(_count_workers), ANSWER_SECONDS)
    except (Error, TimeoutError):
        await send_json(send, HTTPStatus.SERVICE_UNAVAILABLE, {"status": "unavailable", "database": "unreachable"})
    else:
        # Still 200 with no worker: people can decide, and a load balancer must not take the desk from them.
        state = {"status": "ok"} if workers else {"status": "degraded", "workers": "none"}
        await send_json(send, HTTPStatus.OK, state | {"database": "ok"})


def _count_workers() -> int:
    try:
        return live_workers()
    finally:
        connections.close_all()
