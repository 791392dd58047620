"""Faults that cut across the loop, the sweeper and the pages."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from agent.loop import advance
from approvals.errors import Conflict
from approvals.models import Request
from tests.support.model_server import call, fail, say
from tests.support.services import wait_until

HANGING = '''
import asyncio
import time
from pathlib import Path

from okayed import Agent, tool


@tool(read_only=True, timeout=600)
def hang() -> str:
    """Answer once the test allows it."""
    Path("hang").touch()
    while not Path("release").exists():
        time.sleep(0.05)
    return "Released."


@tool(read_only=True, timeout=600)
async def hang_async() -> str:
    """The same, on the loop that async tools share."""
    Path("hang_async").touch()
    while not Path("release").exists():
        await asyncio.sleep(0.05)
    return "Released."


@tool
async def refund() -> str:
    """Refund the order."""
    return "Refunded."


support = Agent(name="support", tools=[hang, hang_async, refund])
'''

DYING = '''
import time

from okayed import Agent, tool


@tool(timeout=600)
def refund() -> None:
    """Pay, then wait to be killed."""
    with open("ledger", "a") as ledger:
        ledger.write("paid\\n")
    time.sleep(600)


support = Agent(name="support", tools=[refund])
'''


def test_a_hung_tool_or_model_starves_neither_other_runs_nor_the_sweeper_nor_the_pages(embedded_stack, model):
    stack, release = embedded_stack, embedded_stack.folder / "release"
    (stack.folder / "hanging.py").write_text(HANGING)
    stack.agents = "hanging.py"
    stack.env["OKAYED_WORKER_THREADS"] = 6  # Each tool's share is one.
    stack.add_user("sam")
    shop, sam = stack.api(stack.add_key("shop", "agent")), stack.api(stack.add_key("sam", "review"))
    stack.start()

    def start(*steps):
        asked = len(model.requests)
        model.script(*steps)
        run = shop.write("/runs", agent="support", customer="ada", message="Hello.")
        wait_until(lambda: len(model.requests) > asked, what="the model to be asked")
        return f"/runs/{run['id']}"

    def hang_in_the_model(body):
        (stack.folder / "model").touch()
        wait_until(release.exists, what="the release", timeout=100)
        return say("Done.")

    model.respond = lambda body: say("Done.")
    hung = []
    for marker, step in {"hang": call("hang"), "hang_async": call("hang_async"), "model": hang_in_the_model}.items():
        hung.append(start(step))
        wait_until((stack.folder / marker).exists, what=f"{marker} to hang")

    # Only the sweeper wakes a run that is waiting to retry the model.
    other = start(fail(529), call("refund"))
    [request] = shop.wait_for(other, "waiting")["requests"]
    sam.decide(request, "approve")
    shop.wait_for(other, "idle")
    assert model.results()[0]["content"] == "Refunded."
    assert httpx2.get(f"{stack.url}/accounts/login/", timeout=60).status_code == 200

    assert [shop.read(run)["status"] for run in hung] == ["running"] * 3
    release.touch()
    assert [shop.wait_for(run, "idle")["reply"] for run in hung] == ["Done."] * 3


def test_a_wake_up_that_comes_again_during_and_after_the_write_does_nothing(gate, model, shop):
    request = gate.ask()
    with ThreadPoolExecutor() as other_worker:
        shop.before_paying = lambda: other_worker.submit(advance, request.run_id).result()
        gate.decide(request)
    advance(request.run_id)

    assert (request.status, len(shop.paid), len(model.results()), len(model.requests)) == ("succeeded", 1, 1, 2)


def test_a_late_click_on_an_old_request_never_applies_to_the_next_call(gate, model, shop):
    old = gate.ask(4990)
    model.script(call("refund_order", order_id="ORD-1", amount_cents=2000))
    gate.decide(old, "return")

    with pytest.raises(Conflict, match="sam already"):
        gate.decide(old, by="kim")
    gate.work()

    assert list(Request.objects.order_by("seq").values_list("status", flat=True)) == ["returned", "pending"]
    assert shop.paid == []


def test_a_worker_killed_just_after_the_payment_does_not_pay_again(embedded_stack, model):
    stack, ledger = embedded_stack, embedded_stack.folder / "ledger"
    (stack.folder / "dying.py").write_text(DYING)
    stack.agents = "dying.py"
    model.script(call("refund"))
    stack.add_user("sam")
    shop, sam = stack.api(stack.add_key("shop", "agent")), stack.api(stack.add_key("sam", "review"))
    stack.start()
    run = shop.write("/runs", agent="support", customer="ada", message="Refund me.")
    [request] = shop.wait_for(f"/runs/{run['id']}", "waiting")["requests"]
    sam.decide(request, "approve")
    wait_until(lambda: ledger.exists() and ledger.read_text(), what="the payment")

    stack.kill_all()
    stack.start()

    sam.wait_for(f"/requests/{request['id']}", "unknown")
    assert (ledger.read_text(), len(model.requests)) == ("paid\n", 1)
