"""Every call of a turn gets exactly one result, and nothing runs on bad arguments."""

import asyncio
import threading

import pytest

from approvals.models import Request
from okayed import Money, ToolError, tool
from tests.support import shop as shop_module
from tests.support.model_server import call, reply, say


def refund(order_id="ORD-1", **arguments):
    return call("refund_order", **{"order_id": order_id, "amount_cents": 4990} | arguments)


LOOKUP = call("lookup_order", order_id="ORD-1")


def test_a_mixed_turn_decided_out_of_order_is_executed_in_order_and_answered_together(gate, model, shop):
    calls = [LOOKUP, refund("ORD-1"), refund("ORD-2"), call("teleport")]
    run = gate.start(reply(*calls))
    first, second = Request.objects.order_by("seq")

    gate.decide(second)
    run.refresh_from_db()
    assert (run.status, shop.paid, second.expires_at) == ("waiting", [], None)

    model.script(say("Both refunded."))
    gate.decide(first)

    assert [order for _, order, _ in shop.paid] == ["ORD-1", "ORD-2"]
    results = model.requests[-1]["messages"][-1]["content"]
    assert [result["tool_use_id"] for result in results] == [block["id"] for block in calls]
    assert [result.get("is_error", False) for result in results] == [False, False, False, True]
    assert "no tool named 'teleport'" in results[3]["content"]


def test_an_approval_does_not_go_stale_while_an_earlier_write_waits(gate, model, shop, clock):
    gate.start(reply(refund("ORD-1"), refund("ORD-2")), say("Done."))
    first, second = Request.objects.order_by("seq")
    gate.decide(second)

    clock.advance(hours=5)
    gate.decide(first, "decline")

    assert shop.paid == [("refund_order", "ORD-2", 4990)]


def test_a_provider_that_repeats_a_call_id_still_gets_two_requests_with_two_keys(gate, shop):
    same = {"id": "toolu_same"}
    gate.start(refund("ORD-1") | same, refund("ORD-2") | same, say("Done."))

    gate.decide(Request.objects.get())
    gate.decide(Request.objects.get(status="pending"))

    assert len(shop.paid) == len(set(shop.keys)) == 2


def test_the_reads_of_one_turn_run_side_by_side(gate, model, shop):
    barrier = threading.Barrier(3)
    shop.on_lookup = lambda: f"met as {barrier.wait(timeout=1.5)}"

    gate.start(reply(*(call("lookup_order", order_id=f"ORD-{n}") for n in range(3))), say("Done."))

    assert sorted(result["content"] for result in model.results()) == ["met as 0", "met as 1", "met as 2"]


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"order_id": "ORD-1"}, "amount_cents"),
        ({"order_id": "ORD-1", "amount_cents": "lots"}, "amount_cents"),
        ({"order_id": "ORD-1", "amount_cents": 5, "approved": True}, "approved"),
        ({"order_id": "ORD-1", "amount_cents": float("nan")}, "finite"),
        ({"order_id": "ORD-1", "amount_cents": 10**40}, "out of range"),
        ({"order_id": "ORD\x001", "amount_cents": 5}, "U+0000"),
        ({"order_id": "ORD\ud8001", "amount_cents": 5}, "U+D800"),
        ({"order_id": "ORD-1", "amount_cents": 5, "reason": "x" * 70_000}, "limit"),
        ({"order_id": "ORD-1", "amount_cents": 5, "reason": nested(40)}, "nested"),
    ],
    ids=["missing", "malformed", "unknown", "NaN", "huge", "NUL", "surrogate", "long", "deep"],
)
def test_bad_arguments_get_an_error_that_names_the_cause_and_nobody_is_asked(gate, model, shop, arguments, cause):
    run = gate.start(reply(call("refund_order", **arguments), thinking=False), say("Sorry."))

    [result] = model.results()
    assert result["is_error"]
    assert cause in result["content"]
    assert (run.status, Request.objects.count(), shop.paid) == ("idle", 0, [])
    assert "call.refused" in gate.events()


def test_calls_past_the_limit_of_a_turn_each_get_an_error(gate, model):
    gate.start(reply(*(call("lookup_order", order_id=f"ORD-{n}") for n in range(34))), say("Done."))

    assert [result.get("is_error", False) for result in model.results()] == [False] * 32 + [True] * 2


def test_a_check_that_refuses_asks_nobody(gate, model, shop):
    shop.refusal = "order not found for this account"

    gate.start(refund(), say("Sorry."))

    assert model.results()[0]["content"] == "order not found for this account"
    assert not Request.objects.exists()


def raising(error):
    def handler():
        raise error

    return handler


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("handler", "expected", "is_error"),
    [
        (lambda: None, "The call succeeded and returned nothing.", False),
        (lambda: " ", "The call succeeded and returned nothing.", False),
        (list, "The call succeeded and its result is empty: []", False),
        (lambda: 0, "0", False),
        (lambda: {"é": "a\ud800\x00"}, '{"é":"a\ufffd\\u0000"}', False),
        (circular, "The call succeeded, but its result could not be written as JSON.", False),
        (raising(ToolError("No such order.")), "No such order.", True),
        (raising(ToolError()), "The tool refused this call.", True),
        (raising(RuntimeError("password=hunter2")), "probe raised RuntimeError.", True),
        (raising(SystemExit()), "probe raised SystemExit.", True),
        (lambda: threading.Event().wait(1), "probe did not finish within 0.2 seconds.", True),
    ],
)
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_whatever_a_read_does_the_model_gets_words(gate, model, deploy, handler, expected, is_error, is_async):
    def probe() -> object:
        return handler()

    async def async_probe() -> object:
        return await asyncio.to_thread(handler)

    timeout = 0.2 if "did not finish" in expected else 30
    deploy(tool(name="probe", read_only=True, timeout=timeout)(async_probe if is_async else probe))
    gate.start(call("probe"), say("Done."))

    [result] = model.results()
    if is_async and "SystemExit" in expected:
        expected = "probe raised RuntimeError."
    assert (result["content"], result.get("is_error", False)) == (expected, is_error)


def test_a_long_result_is_cut_with_a_notice(gate, model, shop):
    shop.on_lookup = lambda: "x" * 100_000

    gate.start(LOOKUP, say("Done."))

    content = model.results()[0]["content"]
    assert len(content) == 40_000
    assert content.endswith("[Cut: this is only the start of 100,000 characters.]")


@pytest.mark.parametrize("fault", [raising(RuntimeError("secret")), lambda: threading.Event().wait(1), lambda: "yes"])
def test_a_check_that_breaks_hangs_or_answers_nonsense_lets_nothing_through(gate, model, deploy, fault):
    @tool(timeout=0.2)
    def wipe() -> None: ...

    wipe.check(lambda: fault())  # noqa: PLW0108
    deploy(wipe)
    gate.start(call("wipe"), say("Sorry."))

    [result] = model.results()
    assert "was not executed, because the check of wipe" in result["content"]
    assert "secret" not in result["content"]
    assert not Request.objects.exists()


def test_a_rate_limit_holds_for_each_customer_across_runs_and_within_a_turn(gate, model, deploy, clock):
    @tool(read_only=True, rate_limit="2/minute")
    def ping() -> str:
        return "pong"

    def ping_times(count, customer):
        gate.start(reply(*(call("ping") for _ in range(count))), say("Done."), customer=customer)
        return [result["content"] == "pong" for result in model.results()]

    deploy(ping)
    assert ping_times(1, "ada") == [True]
    assert ping_times(2, "ada") == [True, False]
    assert "limited to 2 calls per minute" in model.results()[1]["content"]
    assert ping_times(1, "bob") == [True]
    clock.advance(seconds=61)
    assert ping_times(1, "ada") == [True]


def test_a_prompt_or_description_deployed_during_a_pause_does_not_reach_the_run(gate, model, shop, deploy):
    request = gate.ask()
    before = model.requests[-1]

    @tool(subject="order_id", amount=shop_module.CENTS)
    def refund_order(order_id: str, amount_cents: int, reason: str) -> None:
        """Reworded."""
        shop.paid.append(order_id)

    refund_order.check(shop_module.refundable)
    deploy(refund_order, system="A new prompt.")
    gate.decide(request)

    assert (model.requests[-1]["system"], model.requests[-1]["tools"]) == (before["system"], before["tools"])
    assert len(shop.paid) == 1


def with_new_argument(order_id: str, amount_cents: int, reason: str = "", notify: bool = True) -> None: ...


def without_an_argument(order_id: str, amount_cents: int) -> None: ...


def in_dollars(order_id: str, amount_cents: int, reason: str = "") -> None: ...


@pytest.mark.parametrize(
    ("function", "minor_units", "cause"),
    [
        (None, True, "has been removed"),
        (with_new_argument, True, "changed while this call waited"),
        (without_an_argument, True, "changed while this call waited"),
        (in_dollars, False, "changed while this call waited"),
    ],
)
def test_a_tool_removed_or_changed_during_a_pause_does_not_run_on_a_guess(
    gate, model, deploy, function, minor_units, cause
):
    request = gate.ask()

    amount = Money("amount_cents", currency="USD", minor_units=minor_units)
    deploy(*[tool(name="refund_order", subject="order_id", amount=amount)(function)] if function else [])
    gate.decide(request)

    assert request.status == "failed"
    assert cause in model.results()[0]["content"]
    assert "request.claimed" not in gate.events()


def test_a_message_during_the_pause_reaches_the_reviewer_and_follows_the_results(gate, model):
    run = gate.start(refund())
    gate.write(run, "Actually, only half broke.")

    request = Request.objects.get()
    assert (run.status, [message["text"] for message in request.later]) == ("waiting", ["Actually, only half broke."])

    model.script(say("Done."))
    gate.decide(request)
    assert [block["type"] for block in model.requests[-1]["messages"][-1]["content"]] == ["tool_result", "text"]
