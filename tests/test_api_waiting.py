"""`?wait=` answers when something changes, and costs the server next to nothing until then."""

import asyncio
import json
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.test import AsyncClient

from approvals import hints, live
from tests.support.api import Caller
from tests.support.model_server import call, say
from tests.support.services import wait_until

WAITERS = 200


def answer_after(change, path, key):
    """Hold `path` open, make the change, and give the answer, which must come long before the wait is over."""

    async def scenario():
        hints.send_from(asyncio.get_running_loop())
        try:
            get = AsyncClient().get(f"/api/v1{path}?wait=60", headers={"Authorization": f"Bearer {key}"})
            held = asyncio.ensure_future(get)
            assert not (await asyncio.wait([held], timeout=0.5))[0]
            await sync_to_async(change)()
            return (await asyncio.wait_for(held, 30)).json()
        finally:
            hints.send_from(None)

    return async_to_sync(scenario)()


@pytest.fixture(params=["by a hint", "by the poll"])
def woken(request, monkeypatch):
    monkeypatch.setattr(live, "POLL_SECONDS", 600 if request.param == "by a hint" else 0.05)
    if request.param == "by the poll":
        monkeypatch.setattr(hints, "publish", lambda hint: None)


def test_a_caller_hears_of_the_decision(gate, woken):
    request = gate.submit()

    assert answer_after(lambda: gate.decide(request), f"/requests/{request.id}", gate.key())["status"] == "approved"


def test_a_caller_hears_of_the_reply(gate, woken):
    request = gate.decide(gate.ask(), work=False)

    assert answer_after(gate.work, f"/runs/{request.run_id}", gate.key())["reply"] == "Done."


def test_hints_still_arrive_after_the_subscription_is_renewed(gate, monkeypatch):
    monkeypatch.setattr(live, "POLL_SECONDS", 600)
    monkeypatch.setattr(live, "RENEW_SECONDS", 0.2)
    request = gate.submit()

    assert answer_after(lambda: gate.decide(request), f"/requests/{request.id}", gate.key())["status"] == "approved"


def test_a_wait_that_runs_out_gives_the_request_as_it_stands(gate):
    assert Caller(gate.key()).read(f"/requests/{gate.submit().id}", wait=0.1)["status"] == "pending"


@pytest.fixture
def paused(stack, model):
    """A real server with one refund waiting: the service's client, the reviewer's, and the run."""
    model.script(call("refund_order", order_id="ORD-1", amount_cents=4990), say("Refunded."))
    stack.agents = Path(__file__).parent / "support" / "shop.py"
    stack.add_user("sam")
    service, sam = stack.api(stack.add_key("shop", "agent")), stack.api(stack.add_key("sam", "review"))
    stack.start()
    run = service.write("/runs", agent="support", message="Refund me.")
    return service, sam, service.read(f"/runs/{run['id']}", wait=60)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="Counts threads in /proc")
def test_many_callers_wait_without_a_thread_or_a_connection_each(stack, paused):
    service, sam, run = paused
    [request] = run["requests"]
    threads, files = (Path(f"/proc/{stack.server.pid}/{name}") for name in ("task", "fd"))
    threads_before, files_before = len(list(threads.iterdir())), len(list(files.iterdir()))

    with ExitStack() as open_sockets:
        answers = []
        for _ in range(WAITERS):
            caller = open_sockets.enter_context(socket.create_connection(("127.0.0.1", stack.port), timeout=60))
            caller.sendall(
                f"GET /api/v1/requests/{request['id']}?wait=60 HTTP/1.0\r\nHost: localhost\r\n"
                f"Authorization: {service.headers['Authorization']}\r\n\r\n".encode()
            )
            answers.append(open_sockets.enter_context(caller.makefile("rb")))
        # Answered only once the server has taken up the calls before it.
        assert service.read(f"/requests/{request['id']}", wait=2)["status"] == "pending"
        wait_until(lambda: len(list(threads.iterdir())) < threads_before + 20, what="threads to end", timeout=20)
        assert files_before + WAITERS - 20 < len(list(files.iterdir())) < files_before + WAITERS + 100

        sam.decide(request, "approve")
        statuses = {json.loads(answer.read().partition(b"\r\n\r\n")[2])["status"] for answer in answers}

    assert statuses <= {"approved", "executing", "succeeded"}
    assert service.read(f"/runs/{run['id']}", wait=60)["reply"] == "Refunded."
    assert "Traceback" not in stack.logs()
