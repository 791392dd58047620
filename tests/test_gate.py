"""A side effect waits for a person, and the model hears what really happened."""

from agent.models import Run
from approvals.models import Request
from tests.support.model_server import call, say


def test_an_approved_refund_executes_once_and_the_model_gets_its_result(gate, model, shop):
    run = gate.start(call("lookup_order", order_id="ORD-1"), call("refund_order", order_id="ORD-1", amount_cents=4990))
    request = Request.objects.get()
    assert (run.status, request.status, shop.paid) == ("waiting", "pending", [])

    model.script(say("Refunded."))
    gate.decide(request)

    run.refresh_from_db()
    assert (run.status, run.reply, request.status) == ("idle", "Refunded.", "succeeded")
    assert shop.paid == [("refund_order", "ORD-1", 4990)]
    assert model.results()[-1]["content"] == '{"refunded":4990}'
    assert "is_error" not in model.results()[-1]
    assert gate.events(run_id=run.id) == [
        "run.started",
        "call.allowed",
        "request.submitted",
        "request.approved",
        "request.claimed",
        "request.succeeded",
        "run.replied",
    ]


def test_a_decline_reaches_the_model_as_an_error_with_the_reason(gate, model, shop):
    request = gate.decide(gate.ask(), "decline", reason="Already replaced", note="Suspect fraud")

    [result] = model.results()
    assert result["is_error"] is True
    assert "Already replaced" in result["content"]
    assert "Do not retry" in result["content"]
    assert "fraud" not in str(model.requests)
    assert (request.status, shop.paid, Run.objects.get().status) == ("declined", [], "idle")


def test_a_decision_makes_the_run_running_before_any_worker_acts(gate):
    gate.decide(gate.ask(), work=False)

    assert Run.objects.get().status == "running"


def test_an_amendment_runs_the_new_arguments_and_tells_the_model(gate, model, shop):
    gate.decide(gate.ask(4990), arguments={"amount_cents": 2000})

    assert shop.paid == [("refund_order", "ORD-1", 2000)]
    assert "amount_cents from 4990 to 2000" in model.results()[0]["content"]
    assert "Do not pursue the rest" in model.results()[0]["content"]


def test_an_automatic_refund_needs_nobody(gate, shop):
    gate.policy(refund_order={"rules": [{"name": "Small", "then": "allow", "up_to": "20.00 USD"}]})

    small, large = gate.ask(2000, "ORD-1"), gate.ask(2001, "ORD-2")

    assert (small.status, small.automatic, large.status) == ("succeeded", True, "pending")
    assert shop.paid == [("refund_order", "ORD-1", 2000)]
