"""What the desk's socket tells whom, and what that costs."""

import asyncio
import json

import pytest
from channels.auth import AuthMiddlewareStack
from channels.db import database_sync_to_async
from channels.routing import URLRouter
from channels.testing import WebsocketCommunicator
from django.db.backends.utils import CursorWrapper
from django.test import Client

from approvals import hints
from approvals.models import User
from approvals.pages.desk import consumer
from approvals.routing import websocket_urlpatterns
from tests.test_desk import FINANCE


@pytest.fixture
def live(gate):
    """Runs a scenario, giving it a function that opens a signed-in client's socket."""
    sockets = []

    async def connect(client):
        cookie = f"okayed_session={client.cookies['okayed_session'].value}".encode()
        socket = WebsocketCommunicator(
            AuthMiddlewareStack(URLRouter(websocket_urlpatterns)), "/ws/desk/", [(b"cookie", cookie)]
        )
        sockets.append(socket)
        if not (await socket.connect(10))[0]:
            return None
        assert await socket.receive_json_from(10) == {"type": "sync"}
        return socket

    async def run(scenario):
        hints.send_from(asyncio.get_running_loop())
        try:
            await scenario(connect)
        finally:
            hints.send_from(None)
            for socket in sockets:
                await socket.disconnect(timeout=10)

    return lambda scenario: asyncio.run(run(scenario))


@pytest.fixture
def quick_checks(monkeypatch):
    monkeypatch.setattr(consumer, "CHECK_SECONDS", 0.05)
    monkeypatch.setattr(consumer, "GRACE_SECONDS", 0.05)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


async def do(work):
    return await database_sync_to_async(work, thread_sensitive=False)()


async def news(socket):
    """The next message that is more than a sign of life."""
    async with asyncio.timeout(10):
        while (message := await socket.receive_output(10)).get("text") == '{"type": "alive"}':
            pass
    return json.loads(message["text"]) if "text" in message else message


def test_only_a_reviewer_may_connect(gate, live):
    auditor = signed_in(gate.user("ida", "auditor"))

    async def scenario(connect):
        assert await connect(auditor) is None

    live(scenario)


def test_a_request_reaches_its_own_groups_and_nobody_else(gate, live):
    gate.policy(refund_order=FINANCE)
    clients = [signed_in(gate.user("sam")), signed_in(gate.user("kim", groups=["finance"]))]

    async def scenario(connect):
        sam, kim = [await connect(client) for client in clients]
        large = await do(lambda: gate.submit(64000, "ORD-1"))
        assert (await news(kim))["entries"][0]["id"] == str(large.id)

        await do(lambda: gate.submit(1000, "ORD-2", customer="bob"))
        [first] = (await news(sam))["entries"]
        assert "Approve $10.00" in first["card"]
        assert str(large.id) not in json.dumps(first)

    live(scenario)


def test_a_new_request_costs_the_same_queries_however_many_desks_are_open(gate, live, monkeypatch):
    monkeypatch.setattr(consumer, "CHECK_SECONDS", 600)
    client, queries, execute = signed_in(gate.user()), [], CursorWrapper.execute
    monkeypatch.setattr(CursorWrapper, "execute", lambda *args: queries.append(args[1]) or execute(*args))
    gate.submit()

    async def cost(sockets):
        queries.clear()
        await do(gate.submit)
        for socket in sockets:
            assert [(await news(socket))["type"] for _ in range(2)] == ["entries", "summary"]
        return sum("approvals_" in query for query in queries)

    async def scenario(connect):
        sockets = [await connect(client)]
        alone = await cost(sockets)
        sockets += [await connect(client) for _ in range(99)]
        assert await cost(sockets) == alone

    live(scenario)


def test_a_lost_hint_makes_the_desk_fetch_the_queue_again(gate, live, quick_checks, monkeypatch):
    client = signed_in(gate.user())
    monkeypatch.setattr(hints, "publish", lambda hint: None)

    async def scenario(connect):
        socket = await connect(client)
        assert await socket.receive_json_from(10) == {"type": "alive"}
        await do(gate.submit)
        assert await news(socket) == {"type": "sync"}

    live(scenario)


@pytest.mark.parametrize("ending", [Client.logout, lambda client: User.objects.update(is_active=False)])
def test_signing_out_or_being_deactivated_closes_the_socket(gate, live, quick_checks, ending):
    client = signed_in(gate.user())

    async def scenario(connect):
        socket = await connect(client)
        await do(lambda: ending(client))
        assert (await news(socket))["code"] == consumer.NOT_A_REVIEWER

    live(scenario)


def test_losing_a_group_ends_its_updates(gate, live, quick_checks):
    gate.policy(refund_order=FINANCE)
    client = signed_in(gate.user(groups=["finance"]))

    async def scenario(connect):
        socket = await connect(client)
        await do(lambda: User.objects.update(groups=[]))
        assert await news(socket) == {"type": "sync"}
        await do(lambda: gate.submit(64000))
        small = await do(lambda: gate.submit(1000, "ORD-2", customer="bob"))
        while (message := await news(socket))["type"] == "sync":
            pass
        assert message["entries"][0]["id"] == str(small.id)

    live(scenario)
