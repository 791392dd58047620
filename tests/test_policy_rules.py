"""Rules, running totals, caps, escalation and the two switches, on real requests."""

import pytest

from agent.models import Run
from agent.sweeper import PolicyFollower
from approvals.actions.switches import set_switch
from approvals.errors import Forbidden
from approvals.models import Request
from tests.support.gate import OPERATOR

SMALL = {"name": "Small", "then": "allow", "up_to": "20.00 USD", "cap": {"total": "50.00 USD"}}
LARGE = {"name": "Large", "then": "review", "over": "500.00 USD", "approvals": 2, "group": "finance"}


@pytest.fixture(autouse=True)
def usual_policy(gate):
    gate.policy(refund_order={"rules": [SMALL, LARGE]})


def test_two_refunds_of_300_on_one_order_meet_the_500_rule_for_a_day(gate, clock):
    first, second = gate.submit(30000, "ORD-1"), gate.submit(30000, " ord-1", customer="bob")
    assert (first.rules, second.rules) == ([], ["Large"])
    assert "the total is $600.00" in second.why[-1]

    clock.advance(hours=24)
    assert gate.submit(30000, "ORD-1").rules == []


def test_a_declined_or_negative_amount_is_not_part_of_the_total(gate):
    gate.decide(gate.submit(30000), "decline")
    gate.submit(-30000)

    assert (gate.submit(30000).rules, gate.submit(30000).rules) == ([], ["Large"])


def test_a_cap_is_for_each_customer_and_frees_up_after_its_period(gate, clock):
    assert [gate.ask(2000, f"ORD-{n}").automatic for n in range(3)] == [True, True, False]
    assert gate.ask(1000, "ORD-3").automatic
    assert gate.ask(2000, "ORD-4", customer="bob").automatic

    clock.advance(hours=24)
    gate.work()
    assert gate.ask(2000, "ORD-5").automatic


def test_a_cap_for_everyone_adds_up_all_customers(gate):
    gate.policy(refund_order={"rules": [SMALL | {"cap": {"total": "30.00 USD", "per": "everyone"}}]})

    assert [gate.submit(2000, name, customer=name).automatic for name in ("ada", "bob")] == [True, False]


def test_a_condition_reads_arguments_facts_customer_and_agent(gate):
    when = 'args.amount_cents == 7 && facts["Order total"] == "$640.00" && customer == "ada" && agent == "support"'
    gate.policy(refund_order={"rules": [{"name": "Odd", "then": "block", "when": when}]})

    assert (gate.ask(7).status, gate.ask(7, customer="bob").status) == ("blocked", "pending")


def test_escalation_lets_a_further_group_decide_after_its_time(gate, shop, clock):
    gate.policy(refund_order={"rules": [LARGE | {"approvals": 1, "escalate": {"after_minutes": 60, "group": "boss"}}]})
    gate.user("max", groups=["boss"])
    request = gate.ask(60000)
    with pytest.raises(Forbidden):
        gate.decide(request, by="max")

    clock.advance(hours=1)
    gate.work()
    assert gate.decide(request, by="max").status == "succeeded"


def test_a_new_policy_reaches_waiting_requests_before_anyone_opens_them(gate):
    follower = PolicyFollower()
    follower.follow_policy()
    small = [gate.submit(3000, f"ORD-{n}") for n in range(25)]
    large = gate.ask(40000, "ORD-X")
    rules = [{"name": "No", "then": "block", "over": "300 USD"}, LARGE | {"over": "25 USD"}]
    gate.policy(refund_order={"rules": rules})

    follower.follow_policy()
    gate.work()

    assert [Request.objects.get(id=request.id).audience for request in small] == [["finance"]] * 25
    assert (Request.objects.get(id=large.id).status, Run.objects.get().status) == ("blocked", "idle")


def test_review_everything_suspends_automatic_approval_even_of_what_is_not_yet_claimed(gate, shop):
    set_switch(actor=OPERATOR, switch="halted", on=True)
    earlier = gate.ask(100, "ORD-1")
    set_switch(actor=OPERATOR, switch="review_everything", on=True)
    set_switch(actor=OPERATOR, switch="halted", on=False)
    gate.work()

    earlier.refresh_from_db()
    assert (earlier.status, gate.ask(100, "ORD-2").status, shop.paid) == ("pending", "pending", [])
    set_switch(actor=OPERATOR, switch="review_everything", on=False)
    assert gate.ask(100, "ORD-3").status == "succeeded"


def test_a_halt_stops_every_side_effect_until_it_is_lifted_and_both_are_logged(gate, shop):
    set_switch(actor=OPERATOR, switch="halted", on=True, reason="The gateway is misbehaving")
    gate.ask(100, "ORD-1")
    gate.decide(gate.ask(4990, "ORD-2"))
    assert (shop.paid, set(Run.objects.values_list("status", flat=True))) == ([], {"waiting"})

    set_switch(actor=OPERATOR, switch="halted", on=False)
    gate.work()

    assert len(shop.paid) == 2
    assert gate.events(name__startswith="switch") == ["switch.on", "switch.off"]
