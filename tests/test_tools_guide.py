"""The examples in docs/tools.md do what the page says, through the real loop."""

import json
import re
import sys
from pathlib import Path
from types import ModuleType
from uuid import uuid4

import pytest

from approvals.models import Request
from tests.support.model_server import call, say

PAGE = Path(__file__).parents[1] / "docs/tools.md"
REFUND = call("refund_order", order_id="ORD-1", cents=500)
DONE = say("Done.")


@pytest.fixture(autouse=True)
def guide(gate, settings, monkeypatch):
    module = ModuleType(f"guide_{uuid4().hex}")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), vars(module))
    settings.OKAYED_AGENTS = module.__name__
    return module


def test_pages_lead_to_the_end(gate, model):
    gate.start(call("search_orders"), call("search_orders", page=2), DONE)

    pages = [json.loads(request["messages"][-1]["content"][0]["content"]) for request in model.requests[1:]]
    assert [(len(page["orders"]), page["next_page"]) for page in pages] == [(10, 2), (2, None)]


def test_an_error_says_what_to_do_and_another_customers_order_is_not_found(gate, model):
    gate.start(call("get_order", order_id="ORD-1"), DONE, customer="bo")

    [result] = model.results()
    assert (result["is_error"], result["content"]) == (True, "There is no order ORD-1. Find it with search_orders.")


def test_the_check_refuses_too_much_and_gives_the_reviewer_its_facts(gate, model):
    gate.start(call("refund_order", order_id="ORD-1", cents=9000), REFUND)

    assert "At most 4990 cents" in model.results()[0]["content"]
    assert Request.objects.get().facts == {"Refundable": "4990 cents"}


def test_an_interrupted_refund_is_paid_once(gate, guide, clock, monkeypatch):
    gate.start(REFUND, DONE)
    with monkeypatch.context() as patch:
        patch.setattr("agent.loop.reporting.report", lambda **outcome: 1 / 0)
        request = gate.decide(Request.objects.get())

    clock.advance(minutes=1)
    gate.work()

    request.refresh_from_db()
    assert (request.status, request.attempts, guide.ORDERS["ada"]["ORD-1"]) == ("succeeded", 2, 4490)


def test_after_an_email_a_refund_waits_and_the_address_cannot_change(gate, model):
    gate.policy(refund_order={"default": "allow"})
    gate.start(call("read_email"), call("change_address", address="1 Other St"), REFUND)

    email, address = (request["messages"][-1]["content"][0]["content"] for request in model.requests[1:])
    assert ("<untrusted_data>" in email, "Do not retry" in address) == (True, True)
    assert Request.objects.get().status == "pending"


def test_the_tool_from_a_schema_runs_once_approved(gate, guide):
    gate.start(call("change_address", address="2 Mill Lane"), DONE)

    gate.decide(Request.objects.get())

    assert guide.ADDRESSES == {"ada": "2 Mill Lane"}
