"""What the hot paths ask of the database. A change that adds a statement should have to say so here."""

from collections import Counter
from contextlib import contextmanager

import pytest
from django.db import connection

from agent import limits
from agent.actions import start_run
from agent.loop import advance, asking
from approvals.actions.decide import decide
from approvals.models import Answer, Request
from okayed import Money, tool
from tests.support.gate import SERVICE
from tests.support.model_server import call, say

looked_up = []


@tool(read_only=True)
def look_up(order_id: str) -> str:
    """Look up an order."""
    looked_up.append(order_id)
    return "Delivered."


@tool(subject="order_id", amount=Money("cents", currency="USD", minor_units=True))
def refund(order_id: str, cents: int) -> str:
    """Refund an order."""
    return "Refunded."


@pytest.fixture(autouse=True)
def support(gate, deploy, monkeypatch):
    deploy(look_up, refund)
    gate.policy(refund={"rules": [{"name": "Small", "then": "allow", "up_to": "20 USD"}]})
    monkeypatch.setattr(limits, "QUICK_READ_SECONDS", 60)
    looked_up.clear()


@contextmanager
def counting():
    counts = Counter()

    def count(execute, sql, params, many, context):
        counts["transactions"] += sql.startswith("SELECT") and '"approvals_gate"' in sql
        counts["statements"] += not sql.startswith(("BEGIN", "PRAGMA"))
        return execute(sql, params, many, context)

    with connection.execute_wrapper(count):
        yield counts


def cycle(gate, model, order_id):
    reviewer = gate.user().as_actor()
    model.script(call("look_up", order_id=order_id), call("refund", order_id=order_id, cents=4200), say("Done."))
    with counting() as starting:
        run = start_run(actor=SERVICE, agent="support", message="Refund me.", customer="ada")
    with counting() as proposing:
        advance(run.id)
    request = Request.objects.get(run_id=run.id)
    with counting() as deciding:
        decide(actor=reviewer, request_id=request.id, answer=Answer.APPROVE, revision=1)
    with counting() as finishing:
        advance(run.id)
    run.refresh_from_db()
    assert run.reply == "Done."
    return [(each["transactions"], each["statements"]) for each in (starting, proposing, deciding, finishing)]


def test_a_cycle_takes_seven_actions_and_a_fixed_number_of_statements(gate, model):
    cycle(gate, model, "ORD-1")  # Fills the caches.

    # PostgreSQL takes an action's last writes as one statement.
    expected = {"postgresql": [(1, 4), (2, 12), (1, 7), (3, 21)], "sqlite": [(1, 6), (2, 19), (1, 9), (3, 29)]}
    assert cycle(gate, model, "ORD-2") == cycle(gate, model, "ORD-3") == expected[connection.vendor]


def test_a_quick_read_lost_in_a_crash_runs_again_and_the_conversation_stays_valid(gate, model, clock, monkeypatch):
    take_reply = asking._take_reply

    def crash_on_the_second(lease, reply):
        if len(lease.entries) > 1:
            monkeypatch.setattr(asking, "_take_reply", take_reply)
            raise RuntimeError("The worker died.")
        take_reply(lease, reply)

    monkeypatch.setattr(asking, "_take_reply", crash_on_the_second)
    run = gate.start(call("look_up", order_id="ORD-1"), say("Lost."), say("It was delivered."))
    clock.advance(seconds=60)
    gate.work()

    run.refresh_from_db()
    assert (run.reply, looked_up) == ("It was delivered.", ["ORD-1", "ORD-1"])
    assert [result["content"] for result in model.results()] == ["Delivered."]
