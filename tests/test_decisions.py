"""Only the right person's answer, to the right revision, in time, moves money."""

import pytest

from agent.actions import start_run, stop_run
from agent.models import Run
from approvals.actions.decide import decide
from approvals.actors import Actor, Channel, Role
from approvals.errors import Conflict, Forbidden, Invalid
from approvals.models import Answer, Decision, Event, Request, User
from tests.support.gate import SERVICE
from tests.support.model_server import call

TWO_FROM_FINANCE = {"name": "Large", "then": "review", "over": "500.00 USD", "approvals": 2, "group": "finance"}


@pytest.fixture
def finance(gate):
    gate.policy(refund_order={"rules": [TWO_FROM_FINANCE]})
    for name in ("fay", "fred", "flo"):
        gate.user(name, groups=["finance"])


def test_a_second_answer_is_told_who_answered_and_how_and_is_logged(gate, shop):
    request = gate.ask()
    gate.decide(request, by="sam")

    with pytest.raises(Conflict, match="sam already approved"):
        gate.decide(request, "decline", by="kim", note="Looks odd")

    refused = Event.objects.get(name="decision.refused")
    assert (refused.actor, refused.personal["note"], len(shop.paid)) == ("kim", "Looks odd", 1)


def test_a_late_click_on_an_old_revision_is_refused(gate, shop):
    request = gate.ask()
    stale = Request.objects.get()
    shop.facts = {"Order total": "$10.00"}
    gate.decide(request)

    with pytest.raises(Conflict, match="revision 2, not 1"):
        gate.decide(stale, by="kim")
    assert shop.paid == []


@pytest.mark.parametrize("answer", ["decline", "return"])
def test_turning_a_request_down_needs_a_reason(gate, answer):
    with pytest.raises(Invalid, match="reason is required"):
        gate.decide(gate.ask(), answer, reason="  ")


def test_an_agent_cannot_decide_and_its_attempt_is_logged(gate):
    request = gate.ask()

    with pytest.raises(Forbidden):
        decide(actor=SERVICE, request_id=request.id, answer=Answer.APPROVE, revision=1)
    assert Event.objects.get(name="decision.refused").actor == "shop"


@pytest.mark.parametrize("role", ["admin", "auditor"])
def test_other_roles_cannot_decide(gate, role):
    gate.user("ann", role)

    with pytest.raises(Forbidden):
        gate.decide(gate.ask(), by="ann")


def test_authority_is_read_when_the_decision_is_made(gate):
    request, actor = gate.ask(), gate.user().as_actor()
    User.objects.update(is_active=False)

    with pytest.raises(Forbidden):
        decide(actor=actor, request_id=request.id, answer=Answer.APPROVE, revision=1)


def test_nobody_approves_a_run_that_they_started(gate, model):
    sam = Actor(name="sam", channel=Channel.PAGE, roles=frozenset({Role.AGENT}), user_id=gate.user().pk)
    model.script(call("refund_order", order_id="ORD-1", amount_cents=100))
    start_run(actor=sam, agent="support", message="Refund me.")
    gate.work()

    with pytest.raises(Forbidden, match="You started this run"):
        gate.decide(Request.objects.get(), by="sam")


def test_two_person_approval_takes_two_different_people_of_the_group(gate, shop, finance):
    request = gate.ask(60000)
    with pytest.raises(Forbidden, match="finance"):
        gate.decide(request, by="sam")
    gate.decide(request, by="fay")
    with pytest.raises(Conflict, match=r"already approved this\. It still needs 1 person from finance"):
        gate.decide(request, by="fay")
    assert shop.paid == []

    gate.decide(request, by="fred")
    assert len(shop.paid) == 1


def test_an_approver_who_has_since_left_does_not_count_at_the_claim(gate, shop, finance):
    request = gate.decide(gate.ask(60000), by="fay")
    gate.decide(request, by="fred", work=False)
    User.objects.filter(username="fay").update(groups=[])
    gate.work()

    request.refresh_from_db()
    assert (request.status, shop.paid) == ("pending", [])
    gate.decide(request, by="flo")
    assert len(shop.paid) == 1


def test_an_approver_whose_authority_is_newer_than_the_request_is_flagged(gate):
    gate.user("old")
    first, second = gate.ask(order_id="ORD-1"), gate.ask(order_id="ORD-2")
    gate.decide(first, by="old")
    gate.decide(second, by="new")

    assert list(Decision.objects.order_by("seq").values_list("new_authority", flat=True)) == [False, True]


def test_an_amendment_that_raises_the_amount_goes_through_policy_again(gate, shop, finance):
    request = gate.decide(gate.ask(4990), by="sam", arguments={"amount_cents": 60000})

    assert (request.status, request.revision, request.audience, shop.paid) == ("pending", 2, ["finance"], [])


def test_an_amendment_voids_earlier_approvals_and_counts_as_its_authors(gate, shop, finance):
    request = gate.decide(gate.ask(60000), by="fay")
    gate.decide(request, by="fred", arguments={"amount_cents": 55000})
    assert ([approver["name"] for approver in request.approvers], shop.paid) == (["fred"], [])

    gate.decide(request, by="fay")
    assert shop.paid == [("refund_order", "ORD-1", 55000)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"amount_cents": "lots"}, "amount_cents"),
        ({"amount_cents": 0}, "more than zero"),
        ({"amount_cents": 90001}, "Policy blocks"),
        ({"order_id": "ORD-2"}, "order_id cannot be changed"),
        ({"secret": 1}, "secret cannot be changed"),
    ],
)
def test_a_bad_amendment_is_refused_and_changes_nothing(gate, shop, arguments, cause):
    gate.policy(refund_order={"rules": [{"name": "Huge", "then": "block", "over": "900.00 USD"}]})
    request = gate.ask()

    with pytest.raises(Invalid, match=cause):
        gate.decide(request, arguments=arguments)
    request.refresh_from_db()
    assert (request.status, request.revision, request.arguments["amount_cents"]) == ("pending", 1, 4990)


def test_an_amendment_meets_the_tools_own_check(gate, shop):
    request = gate.ask()
    shop.refusal = "More than is refundable."

    with pytest.raises(Invalid, match="More than is refundable"):
        gate.decide(request, arguments={"amount_cents": 9000})


def test_a_request_that_nobody_answers_expires_by_the_system(gate, model, shop, clock):
    request = gate.ask()
    clock.advance(hours=24)
    gate.work()

    assert Event.objects.get(name="request.expired").actor == "system"
    assert (Decision.objects.count(), Run.objects.get().status, shop.paid) == (0, "idle", [])
    assert "Do not retry" in model.results()[0]["content"]
    with pytest.raises(Conflict, match="already expired"):
        gate.decide(request)


def test_a_click_after_the_deadline_is_refused_even_before_the_sweeper_comes(gate, clock):
    request = gate.ask()
    clock.advance(hours=24)

    with pytest.raises(Conflict, match="expired"):
        gate.decide(request)
    assert Request.objects.get().status == "expired"


def test_an_approval_that_is_not_used_in_time_expires(gate, model, shop, clock):
    gate.decide(gate.ask(), work=False)
    clock.advance(hours=1)
    gate.work()

    assert (Request.objects.get().status, shop.paid) == ("expired", [])
    assert "not used in time" in model.results()[0]["content"]


@pytest.mark.parametrize("approved", [False, True])
def test_stopping_a_run_cancels_its_request(gate, shop, approved):
    request = gate.ask()
    if approved:
        gate.decide(request, work=False)

    stop_run(actor=SERVICE, run_id=request.run_id)
    gate.work()

    assert (Request.objects.get().status, Run.objects.get().status, shop.paid) == ("cancelled", "stopped", [])


def test_the_check_before_execution_can_still_refuse(gate, model, shop):
    request = gate.ask()
    shop.refusal = "This order was already refunded."
    gate.decide(request)

    assert (request.status, shop.paid) == ("failed", [])
    assert model.results()[0]["content"] == "This order was already refunded."


def test_changed_facts_ask_again_with_old_and_new(gate, shop):
    request = gate.ask()
    shop.facts = {"Order total": "$10.00"}
    gate.decide(request)

    assert (request.status, request.facts, shop.paid) == ("pending", shop.facts, [])
    assert request.previous["facts"] == {"Order total": "$640.00"}
    assert Run.objects.get().status == "waiting"
    gate.decide(request)
    assert len(shop.paid) == 1


def test_facts_that_never_settle_ask_only_a_few_times(gate, model, shop):
    request = gate.ask()
    for number in range(4):
        shop.facts = {"Checked": str(number)}
        gate.decide(request)

    assert (request.status, shop.paid) == ("failed", [])
    assert "kept changing" in model.results()[0]["content"]


@pytest.mark.parametrize("approved", [False, True])
def test_a_stricter_policy_binds_a_request_that_is_already_open(gate, shop, approved):
    request = gate.ask(60000)
    if approved:
        gate.decide(request, work=False)
    gate.policy(refund_order={"rules": [TWO_FROM_FINANCE]})

    if not approved:
        with pytest.raises(Conflict, match="finance"):
            gate.decide(request)
    gate.work()

    request.refresh_from_db()
    assert (request.status, request.audience, shop.paid) == ("pending", ["finance"], [])


def test_a_looser_policy_releases_nothing_that_is_waiting(gate, shop, finance):
    request = gate.ask(60000)
    gate.policy(refund_order={"default": "allow"})

    gate.decide(request, by="fay")
    assert (request.status, shop.paid) == ("pending", [])


def test_a_tool_blocked_after_approval_does_not_execute(gate, model, shop):
    gate.decide(gate.ask(), work=False)
    gate.policy(refund_order={"default": "block"})
    gate.work()

    assert (Request.objects.get().status, shop.paid) == ("blocked", [])
    assert "Do not retry" in model.results()[0]["content"]


def test_an_amendment_does_not_shake_off_a_rule_that_has_since_been_removed(gate, shop, finance):
    request = gate.ask(60000)
    gate.policy(refund_order={})

    gate.decide(request, by="fay", arguments={"amount_cents": 60001})
    assert (request.status, request.rules, shop.paid) == ("pending", ["Large"], [])


def test_an_amendment_below_a_threshold_needs_only_what_the_smaller_amount_needs(gate, shop, finance):
    gate.decide(gate.ask(60000), by="fay", arguments={"amount_cents": 100})

    assert shop.paid == [("refund_order", "ORD-1", 100)]


def test_escalation_never_completes_an_approval_by_itself(gate, shop, clock):
    escalating = {"name": "Finance", "then": "review", "group": "finance"}
    escalating["escalate"] = {"after_minutes": 60, "group": "managers"}
    gate.policy(refund_order={"rules": [{"name": "Anyone", "then": "review"}, escalating]})
    gate.user("max", groups=["managers"])
    request = gate.decide(gate.ask(), by="max")

    clock.advance(hours=1)
    gate.work()
    request.refresh_from_db()
    assert (request.status, shop.paid) == ("pending", [])

    gate.decide(request, by="max")
    assert len(shop.paid) == 1


def test_a_request_that_is_asked_again_keeps_its_rules_deadline(gate, shop, clock):
    gate.policy(refund_order={"rules": [{"name": "Quick", "then": "review", "expires_minutes": 10}]})
    request = gate.ask()
    shop.facts = {}
    gate.decide(request)

    clock.advance(minutes=10)
    gate.work()
    assert Request.objects.get().status == "expired"
