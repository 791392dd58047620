"""Each example, run as a user would, with its real library, a real server and the local model server."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import call, reply, say
from tests.support.services import wait_until
from tests.support.stack import Stack

EXAMPLES = sorted(Path(__file__).parents[1].glob("examples/*.py"))
REASON = "Outside the return window"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("examples")) as stack:
        stack.add_user("ana")
        env = {"OKAYED_URL": stack.url, "OKAYED_KEY": stack.add_key("examples", "agent")}
        reviewer = stack.api(stack.add_key("ana", "review"))
        stack.start()
        yield env, reviewer


@pytest.fixture(params=EXAMPLES, ids=lambda path: path.stem)
def example(request):
    return request.param


def waiting(reviewer, process, order):
    def find():
        assert process.poll() is None, process.stderr.read()
        pending = reviewer.read("/requests", status="pending")["items"]
        return next((request for request in pending if request["arguments"]["order_id"] == order), None)

    return wait_until(find, what=f"a request for {order}", timeout=60)


def test_an_approved_refund_runs_once_and_a_declined_one_reaches_the_model_as_an_error(example, server, model):
    env, reviewer = server
    good, bad = f"{example.stem}-1", f"{example.stem}-2"
    model.script(
        call("refund", order_id=good, cents=4990),
        reply(say("And the other."), call("refund", order_id=bad, cents=100)),
        say("One of two is refunded."),
    )

    command = [sys.executable, example, "Refund both orders"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | env, **pipes) as process:
        try:
            approved = reviewer.decide(waiting(reviewer, process, good), "approve")
            declined = reviewer.decide(waiting(reviewer, process, bad), "decline", reason=REASON)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()

    assert (process.returncode, errors) == (0, "")
    assert output.splitlines() == [f"Paying 4990 cents back on {good}", "One of two is refunded."]
    approved, declined = (reviewer.read(f"/requests/{request['id']}") for request in (approved, declined))
    assert (approved["status"], declined["status"], declined["customer"]) == ("succeeded", "declined", "ada")

    paid, refused = model.results()
    assert (paid["content"], paid.get("is_error", False)) == ("Refunded 4990 cents.", False)
    assert REASON in declined["message"]
    # OpenAI has no error flag, so there the text says it.
    assert refused["content"] == ("" if refused.get("is_error") else "Error: ") + declined["message"]
