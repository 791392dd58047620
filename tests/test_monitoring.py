"""Real processes, as whoever operates them sees them: the log, the health check, the banner and a clean stop."""

import json
import signal
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, sign_in
from tests.support.model_server import call, fail, say
from tests.support.services import wait_until
from tests.test_metrics import samples

pytestmark = pytest.mark.timeout(300)

SHOP = Path(__file__).parent / "support/careless_shop.py"
PLANTED = "planted-4242"
ON_STDOUT = ("Okayed is listening", "Data folder")


def start_run(shop):
    return f"/runs/{shop.write('/runs', agent='support', message=f'I am {PLANTED}', customer=PLANTED)['id']}"


def stop_while_paying(stack, process):
    wait_until((stack.folder / "paying").exists, what="the tool to start")
    process.send_signal(signal.SIGTERM)
    wait_until(lambda: "Stopping" in process.log.read_text(), what="the signal to be heard")
    assert process.poll() is None
    (stack.folder / "may-finish").touch()
    assert process.wait(20) == 0


def test_the_log_is_json_that_quotes_nothing_and_holds_checkpoints(embedded_stack, model):
    stack = embedded_stack
    stack.agents = SHOP
    stack.env["ANTHROPIC_LOG"] = "debug"
    model.script(call("look_up", card=PLANTED), fail(400, message=f"Bad {PLANTED}"), call("pay"))
    stack.add_user("ann")
    key = stack.add_key("shop", "agent")
    shop, ann = stack.api(key), stack.api(stack.add_key("ann", "review"))
    stack.start()

    shop.wait_for(start_run(shop), "failed")
    link = f"{stack.url}/welcome/?token={PLANTED}"
    assert httpx2.get(link).status_code == httpx2.get(link.replace("?", "%3F")).status_code == 404
    assert httpx2.post(link, headers={"Origin": f"https://{PLANTED}.test"}).status_code == 403
    assert shop.get(f"/runs/{PLANTED}").status_code == 404
    shop.wait_for(start_run(shop), "waiting")
    ann.decide(*ann.read("/requests", status="pending")["items"], "approve")
    stop_while_paying(stack, stack.server)

    log = stack.server.log.read_text()
    assert PLANTED not in log
    assert key not in log
    assert model.env["ANTHROPIC_API_KEY"] not in log
    lines = [json.loads(line) for line in log.splitlines() if not line.startswith(ON_STDOUT)]
    assert {"asyncio", "threading", "py.warnings", "django.security.csrf"} <= {line["logger"] for line in lines}
    assert "GET /welcome/ answered 404" in [line["message"] for line in lines]
    (trace,) = [line["exception"] for line in lines if line["message"].startswith("look_up")]
    assert "in look_up\nKeyError" in trace
    assert trace.endswith("in look_up\nValueError")
    assert "checkpoint" in stack.run("audit", "verify", "--checkpoint", stack.server.log).stdout


@pytest.mark.postgres
@pytest.mark.redis
def test_a_worker_finishes_its_payment_and_the_desk_says_that_it_is_gone(distributed_stack, model, new_page):
    stack = distributed_stack
    stack.agents = SHOP
    model.script(call("look_up", card=PLANTED), call("pay"), say("Done."))
    password = stack.add_user("ann")
    shop, ann = stack.api(stack.add_key("shop", "agent")), stack.api(stack.add_key("ann", "review"))
    prometheus = stack.api(stack.add_key("prometheus", "metrics"))
    worker, _ = stack.start().processes
    run = start_run(shop)
    shop.wait_for(run, "waiting")
    page = new_page()
    sign_in(page, stack.url, "ann", password)
    banner = page.get_by_text("No worker is running.")
    expect(banner).to_be_hidden()

    (request,) = ann.read("/requests", status="pending")["items"]
    ann.decide(request, "approve")
    stop_while_paying(stack, worker)

    assert ann.read(f"/requests/{request['id']}")["status"] == "succeeded"
    health = httpx2.get(f"{stack.url}/healthz")
    assert (health.status_code, health.json()["status"], health.json()["workers"]) == (200, "degraded", "none")
    expect(banner).to_be_visible()
    page.goto(f"{stack.url}/keys/")
    assert banner.is_visible()
    assert_accessible(page)

    stack.spawn("worker")
    shop.wait_for(run, "idle")
    expect(banner).to_be_hidden()

    def counted():
        return samples(prometheus.get("/metrics").text)

    wait_until(lambda: counted()["model_calls_total ok"] == 3, what="both workers' calls to be counted")
    assert (counted()["workers"], counted()["decisions_total approved"]) == (1, 1)
    assert "look_up raised" in stack.logs()
    assert PLANTED not in stack.logs()
