"""Replaying recent requests under a policy that is not yet published."""

import random

import pytest

from approvals.errors import Forbidden
from approvals.policy.validation import parse_policy
from approvals.queries import replay as replay_module
from approvals.queries.replay import replay
from tests.support.gate import OPERATOR

SMALL = {"name": "Small", "then": "allow", "up_to": "20 USD", "cap": {"total": "50 USD"}}


def replayed(*rules, **options):
    policy = parse_policy({"tools": {"refund_order": {"rules": rules}}})
    return list(replay(actor=OPERATOR, policy=policy, **options))


def test_a_replay_says_what_would_be_automatic_and_what_a_person_declined(gate):
    gate.submit(2000, "A", customer="ada")
    gate.submit(2001, "B", customer="bo")
    gate.decide(gate.submit(500, "C", customer="cy"), "decline")
    gate.submit(500, "D", customer="cy")  # Under the decline's hold.

    assert replayed(SMALL)[-1].sentences() == [
        "2 more automatic, $25.00; 1 of them was declined by a person.",
        "2 of 4 would go the same way as now.",
    ]


def test_a_replay_notices_a_split_refund_that_would_need_more_people(gate):
    gate.submit(30000)
    gate.submit(30000)
    large = {"name": "Large", "then": "review", "over": "500 USD", "approvals": 2}

    assert replayed(large)[-1].sentences()[0] == "1 with a change in who must approve, $300.00."


def test_a_replay_agrees_with_what_the_gate_did(gate):
    gate.policy(refund_order={"rules": [SMALL]})
    chance, requests = random.Random(5), []
    for _ in range(80):
        gate.clock.advance(minutes=chance.randrange(90))
        order = chance.randrange(16)
        requests.append(gate.submit(chance.randrange(300, 1900), f"ORD-{order}", customer=f"c{order % 2}"))
    automatic = [request.amount_minor for request in requests if request.automatic]

    shift = replayed()[-1].shifts["allow", "review"]

    assert 10 < len(automatic) < 70
    assert (shift.count, shift.minor["USD"]) == (len(automatic), sum(automatic))


def test_a_replay_reports_progress_over_the_chosen_days_and_tools(gate, monkeypatch):
    monkeypatch.setattr(replay_module, "BATCH", 2)
    gate.submit()
    gate.clock.advance(days=31)
    for _ in range(3):
        gate.submit()

    assert [(step.done, step.total) for step in replayed()] == [(2, 3), (3, 3)]
    assert replayed(days=40)[-1].done == 4
    assert [step.total for step in replayed(tools=["issue_credit"])] == [0]


def test_only_an_admin_can_replay(gate):
    with pytest.raises(Forbidden):
        list(replay(actor=gate.user().as_actor(), policy=parse_policy({})))


@pytest.mark.parametrize(
    "when", ["args.amount_cents == 700", 'args.reason == "damaged" && customer == "bo"', 'args["order" + "_id"] == "B"']
)
def test_a_replay_applies_a_condition_to_each_request(gate, when):
    for cents, order, customer in [(500, "A", "ada"), (700, "B", "bo"), (500, "C", "cy")]:
        gate.submit(cents, order, customer=customer)

    sentences = replayed({"name": "Odd", "then": "block", "when": when})[-1].sentences()

    assert sentences[0] == "1 blocked instead of going to a person, $7.00."
