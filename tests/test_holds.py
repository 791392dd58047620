"""There is no way round a decline."""

import pytest

from approvals.actions.holds import lift_hold
from approvals.errors import Conflict, Forbidden
from approvals.models import Request
from okayed import tool
from tests.support.model_server import call, reply, say

UP_TO_300 = {"rules": [{"name": "Small", "then": "allow", "up_to": "300.00 USD"}]}


@pytest.fixture(autouse=True)
def small_payments_are_automatic(gate):
    gate.policy(refund_order=UP_TO_300, issue_credit=UP_TO_300)


def refund(amount_cents, order_id="ORD-1", **more):
    return call("refund_order", order_id=order_id, amount_cents=amount_cents, **more)


@pytest.mark.parametrize(
    "again",
    [refund(50000), refund(50000, reason="The customer insists"), refund(25000, " ord-1 ")],
    ids=["new id", "new reason", "respelled and halved"],
)
def test_a_declined_call_that_is_repeated_is_refused_and_nobody_is_asked(gate, model, shop, again):
    request = gate.ask(50000)
    model.script(again)
    gate.decide(request, "decline")

    assert list(Request.objects.order_by("seq").values_list("status", flat=True)) == ["declined", "blocked"]
    assert model.results()[-1]["is_error"]
    assert "Do not retry" in model.results()[-1]["content"]
    assert shop.paid == []


def test_with_no_subject_a_repeat_is_the_same_arguments_in_any_order(gate, model, deploy):
    @tool
    def send_mail(to: str, text: str) -> None: ...

    deploy(send_mail)
    gate.start(call("send_mail", to="a", text="hi"))
    model.script(reply(call("send_mail", text="hi", to="a"), call("send_mail", to="b", text="hi")))
    gate.decide(Request.objects.get(), "decline")

    assert list(Request.objects.order_by("seq").values_list("status", flat=True)) == ["declined", "blocked", "pending"]


def test_after_a_decline_neither_halves_nor_store_credit_run_by_themselves(gate, model, shop):
    request = gate.ask(50000)
    credit = call("issue_credit", order_id="ORD-1", amount_cents=25000)
    model.script(reply(refund(25000), refund(25000), credit, refund(100, "ORD-2")))
    gate.decide(request, "decline")

    assert shop.paid == []
    waiting = Request.objects.filter(status="pending")
    assert [request.why for request in waiting] == 2 * [
        ["An earlier request in this conversation was declined, so nothing is automatic."]
    ]


@pytest.mark.parametrize(
    ("order_id", "customer", "status"),
    [("ORD-1", "bob", "pending"), ("ORD-2", "Ada", "pending"), ("ORD-2", "bob", "succeeded")],
)
@pytest.mark.parametrize(
    "answer", [{"answer": "decline"}, {"arguments": {"amount_cents": 100}}], ids=["decline", "amend"]
)
def test_a_hold_covers_the_subject_and_the_customer_in_other_runs(gate, answer, order_id, customer, status):
    gate.decide(gate.ask(50000), **answer)

    assert gate.ask(100, order_id, customer=customer).status == status


def test_a_hold_on_a_customer_ends_after_thirty_days(gate, clock):
    gate.decide(gate.ask(50000), "decline")

    clock.advance(days=29)
    assert gate.ask(100, "ORD-2").status == "pending"
    clock.advance(days=1)
    gate.work()
    assert gate.ask(100, "ORD-3").status == "succeeded"


def test_a_hold_does_not_stop_reads(gate, model):
    request = gate.ask(50000)
    model.script(call("lookup_order", order_id="ORD-1"))
    gate.decide(request, "decline")

    assert "is_error" not in model.results()[-1]


def test_a_decline_calls_back_an_approval_on_its_subject_that_is_not_yet_used(gate, shop):
    approved, declined = gate.ask(40000), gate.ask(40000)
    gate.decide(approved, work=False)
    gate.decide(declined, "decline", by="kim")

    approved.refresh_from_db()
    assert (approved.status, approved.revision, approved.approvers, shop.paid) == ("pending", 2, [], [])


def test_a_decline_stops_an_automatic_write_that_was_queued_behind_it(gate, shop):
    gate.start(reply(refund(50000), call("issue_credit", order_id="ORD-2", amount_cents=100)))
    gate.decide(Request.objects.get(status="pending"), "decline")

    assert (Request.objects.get(tool="issue_credit").status, shop.paid) == ("pending", [])


def test_sending_back_invites_a_changed_call_which_a_person_sees_again(gate, model, shop):
    request = gate.ask(50000)
    model.script(refund(100))
    gate.decide(request, "return", reason="Refund only the lid")

    assert "Refund only the lid" in model.results()[0]["content"]
    assert "Do not retry" not in model.results()[0]["content"]
    assert (Request.objects.latest("seq").status, shop.paid) == ("pending", [])
    assert gate.ask(100, "ORD-2").status == "succeeded"


def test_lifting_a_hold_is_logged_and_lets_policy_apply_again(gate, shop):
    run = gate.start(refund(50000), say("Declined."))
    request = gate.decide(Request.objects.get(), "decline")
    with pytest.raises(Forbidden):
        lift_hold(actor=gate.user("ann", "admin").as_actor(), request_id=request.id, reason="Because")

    lift_hold(actor=gate.user("kim").as_actor(), request_id=request.id, reason="Declined by mistake")
    gate.write(run, "Please try again.", refund(100), say("Done."))

    assert (len(shop.paid), gate.events(actor="kim")) == (1, ["hold.lifted"])
    with pytest.raises(Conflict):
        lift_hold(actor=gate.user("kim").as_actor(), request_id=request.id, reason="Again")


def test_the_card_gives_the_hold_as_a_reason_even_when_a_person_was_needed_anyway(gate):
    gate.decide(gate.ask(50000), "decline")

    assert "for this customer was declined" in gate.ask(50000, "ORD-2").why[-1]


def test_a_decline_voids_partial_approvals_on_its_subject_and_warns_the_rest(gate):
    gate.policy(refund_order={"rules": [{"name": "Two", "then": "review", "approvals": 2}]})
    partly, untouched, declined = gate.ask(), gate.ask(), gate.ask()
    gate.decide(partly)
    gate.decide(declined, "decline", by="kim")

    partly.refresh_from_db()
    untouched.refresh_from_db()
    assert (partly.revision, partly.approvers) == (2, [])
    assert "declined since" in untouched.why[-1]


def test_a_call_that_was_amended_and_then_declined_cannot_be_repeated_as_first_proposed(gate, model, deploy):
    @tool(editable=["cents"])
    def tip(cents: int) -> None: ...

    deploy(tip)
    gate.policy(tip={"rules": [{"name": "Two", "then": "review", "approvals": 2}]})
    gate.start(call("tip", cents=500), call("tip", cents=500), say("Sorry."))
    request = gate.decide(Request.objects.get(), arguments={"cents": 400})
    gate.decide(request, "decline", by="kim")

    assert Request.objects.latest("seq").status == "blocked"


def test_a_card_loaded_before_a_decline_on_its_subject_cannot_be_approved_unseen(gate, shop):
    stale, declined = gate.ask(40000), gate.ask(40000)
    gate.decide(declined, "decline")

    with pytest.raises(Conflict, match="Look at it again"):
        gate.decide(stale, by="kim")


@pytest.mark.parametrize("which", [0, 1])
def test_the_twin_of_a_declined_call_is_not_put_to_a_person(gate, model, shop, which):
    run = gate.start(reply(refund(50000), refund(50000)), say("Sorry."))
    gate.decide(Request.objects.order_by("seq")[which], "decline")

    run.refresh_from_db()
    assert sorted(Request.objects.values_list("status", flat=True)) == ["blocked", "declined"]
    assert (run.status, shop.paid) == ("idle", [])
