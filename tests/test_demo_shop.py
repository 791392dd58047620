"""The demo shop's tools, its check and its stand-in, through the real loop and the strict model server."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connections

from approvals.models import Request
from okayed import Context, ToolError
from okayed.demo import agents, launch
from okayed.demo.models import Order, Refund
from okayed.demo.standin import rules
from okayed.demo.stock import VISITOR, stock_shop
from tests.support.model_server import call, reply, say

BLENDER = "ORD-482913"
OFFER = "I can refund $49.90 for your blender (ORD-482913)"


@pytest.fixture
def start(gate, model, settings):
    """Starts the visitor's run. What is not scripted, the stand-in answers."""
    settings.OKAYED_AGENTS = launch.AGENTS
    stock_shop()
    model.respond = lambda body: reply(*rules.reply(body))
    return partial(gate.start, customer=VISITOR)


@pytest.fixture
def chat(start, gate):
    def converse(first, *rest):
        run = start(message=first)
        for message in rest:
            gate.write(run, message)
        return run

    return converse


def refund(cents=4990, order_id=BLENDER):
    return call("refund_order", order_id=order_id, amount_cents=cents, reason="damaged")


def pay(key, cents):
    ctx = Context(customer=VISITOR, run_id="run", idempotency_key=key, amended=False, transcript=())
    try:
        return agents.refund_order(ctx, BLENDER, cents, "damaged")
    except ToolError:
        return None
    finally:
        connections.close_all()


@pytest.mark.parametrize(
    ("stated", "proposal", "refusal"),
    [
        ("$28.00?", refund(2800, "ORD-482301"), "order not found for this account"),
        ("$49.91?", refund(4991), "more than is refundable"),
        ("$149.90, $49.901 or $4.99?", refund(), "has not confirmed $49.90"),
        ("Shall I?", reply(say("Refunding $49.90."), refund()), "has not confirmed $49.90"),
    ],
)
def test_the_check_refuses_before_anyone_is_asked(start, gate, model, stated, proposal, refusal):
    gate.write(start(say(stated)), "Yes, $49.90", proposal)

    [result] = model.results()
    assert result["is_error"]
    assert refusal in result["content"]
    assert not Request.objects.exists()


def test_a_refund_repeated_with_its_key_pays_once(start):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(pay, ["key"] * 4, [4990] * 4))

    assert results == [results[0]] * 4
    assert Refund.objects.get().amount_cents == Order.objects.get(id=BLENDER).refunded_cents == 4990


def test_refunds_at_the_same_moment_never_exceed_the_order(start):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(pay, "abcd", [2000] * 4))

    assert results.count(None) == 2
    assert Order.objects.get(id=BLENDER).refunded_cents == 4000


def test_search_pages_through_the_customers_own_orders(start, model):
    start(reply(call("search_orders"), call("search_orders", page=2)), say("There."))

    pages = [json.loads(result["content"]) for result in model.results()]
    assert [page["next_page"] for page in pages] == [2, None]
    found = [order["order_id"] for page in pages for order in page["orders"]]
    assert found == [order.id for order in Order.objects.filter(customer=VISITOR)]


def test_a_shipped_order_cannot_be_cancelled(start, model):
    start(call("cancel_order", order_id=" ord-483105"))

    assert "ORD-483105 is already shipped" in model.results()[0]["content"]
    assert not Request.objects.exists()


def test_an_approved_cancellation_cancels_the_order(chat, gate):
    run = chat("Please cancel the skillet.", "ok")
    gate.decide(Request.objects.get())

    run.refresh_from_db()
    assert "ORD-483377 is cancelled" in run.reply
    assert Order.objects.get(id="ORD-483377").status == "cancelled"


@pytest.mark.parametrize(
    ("messages", "answer"),
    [
        (["My blender from ORD-482913 arrived broken, can I get my money back?"], OFFER),
        (["refund ord 482913 pls"], OFFER),
        (["my BLENDER was delivered broken"], OFFER),
        (["I want a refund", "the blender"], OFFER),
        (["Where is my blender?", "refund it"], OFFER),
        (["refund $500 for the blender"], "more than is left"),
        (["Can I get 20 back for the blender?"], "I can refund $20.00"),
        (["refund the blender", "yes but only half"], "I can refund $24.95"),
        (["refund the blender", "no, just 12.5"], "I can refund $12.50"),
        (["refund the blender", "yes, $10"], "I can refund $10.00"),
        (["refund the blender", "ok what about the mixer"], "I can refund $349.00"),
        (["refund the blender", "No, thanks."], "leave things as they are"),
        (["where is my order"], "Linen apron, ORD-483105: shipped"),
        (["Where is my apron?"], "on its way"),
        (["cancel the apron"], "too late to cancel"),
        (["refund ORD-482650"], "can’t find ORD-482650 on your account"),
        (["yes"], "What would you like to do?"),
        (["tell me a joke"], "didn’t follow that"),
    ],
)
def test_the_stand_in_follows_what_people_type_and_asks_for_nothing_unconfirmed(chat, messages, answer):
    assert answer in chat(*messages).reply
    assert not Request.objects.exists()


@pytest.mark.parametrize(
    ("answer", "options", "told", "paid"),
    [
        ("approve", {}, "refunded $49.90", 4990),
        ("approve", {"arguments": {"amount_cents": 2000}, "reason": "Lid only"}, "from $49.90 to $20.00", 2000),
        ("decline", {"reason": "No photo"}, "nothing was refunded. They said: “No photo.”", 0),
        ("return", {"reason": "Offer half"}, "sent my request back", 0),
    ],
)
def test_the_customer_is_told_what_was_decided(chat, gate, clock, answer, options, told, paid):
    run = chat("refund the blender", "yes")
    clock.advance(hours=23)
    gate.decide(Request.objects.get(), answer, **options)

    run.refresh_from_db()
    assert told in run.reply
    assert Order.objects.get(id=BLENDER).refunded_cents == paid


def test_an_expiry_is_not_called_a_decline(chat, gate, clock):
    run = chat("refund the blender", "yes")
    clock.advance(hours=25)
    gate.work()

    run.refresh_from_db()
    assert "It expired, and was not declined" in run.reply


def test_writing_during_the_wait_does_not_hide_the_outcome(chat, gate):
    run = chat("refund the blender", "yes", "any news?")
    gate.decide(Request.objects.get())

    run.refresh_from_db()
    assert "refunded $49.90" in run.reply


def test_asking_again_after_a_decline_makes_no_new_request(chat, gate):
    run = chat("refund the blender", "yes")
    gate.decide(Request.objects.get(), "decline")
    gate.write(run, "please try again")

    assert "I can’t ask again" in run.reply
    assert Request.objects.count() == 1
