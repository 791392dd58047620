"""Whatever happens at the same moment, one side wins and the money follows the winner. Also run with --postgres."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import timedelta
from functools import partial

import pytest
from django.db import connections
from django.utils import timezone

from agent.actions import stop_run
from agent.loop import advance
from agent.models import Run
from approvals.actions import transaction
from approvals.actions.deadlines import apply_deadlines
from approvals.actions.decide import decide
from approvals.errors import Conflict
from approvals.models import Answer, Decision
from tests.support.gate import SERVICE

TRIALS = 50
FEWER = 10


@pytest.fixture(autouse=True)
def _as_separate_processes(monkeypatch):
    """Threads of one process queue before they reach the database, which would hide a fault in its locking."""
    monkeypatch.setattr(transaction, "_sqlite_turn", nullcontext())


def race(*functions, trial=0, connected=True):
    """What each function returned, or the Conflict that it met. They take turns at being the last to the barrier."""
    barrier = threading.Barrier(len(functions), timeout=20)

    def run(function):
        try:
            if connected:
                connections["default"].ensure_connection()
            barrier.wait()
            return function()
        except Conflict as conflict:
            return conflict
        finally:
            connections.close_all()

    step = -1 if trial % 2 else 1
    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run, functions[::step]))[::step]


def ask(gate, shop, trial):
    shop.reset()
    return gate.ask(order_id=f"ORD-{trial}", customer=f"customer-{trial}")


def answering(gate, request, name, answer="approve"):
    actor = gate.user(name).as_actor()
    return partial(decide, actor=actor, request_id=request.id, answer=Answer(answer), revision=1, reason="Because.")


def refund(trial):
    return [("refund_order", f"ORD-{trial}", 4990)]


@pytest.mark.parametrize("second", ["approve", "decline"])
def test_of_two_reviewers_one_wins_and_the_other_is_told_who_and_which_way(gate, shop, second):
    answers = {"ana": "approve", "ben": second}
    for trial in range(TRIALS):
        request = ask(gate, shop, trial)
        outcomes = race(*(answering(gate, request, *answer) for answer in answers.items()), trial=trial)
        gate.work()

        told = {name: str(one) for name, one in zip(answers, outcomes, strict=True) if isinstance(one, Conflict)}
        (winner,) = answers.keys() - told.keys()
        approved = answers[winner] == "approve"
        assert list(told.values()) == [f"{winner} already {'approved' if approved else 'declined'} this request."]
        assert Decision.objects.get(request=request).user.username == winner
        assert gate.events(request_id=request.id).count("decision.refused") == 1
        assert shop.paid == (refund(trial) if approved else [])


def test_one_wake_up_delivered_to_four_workers_pays_once(gate, shop, model, caplog):
    for trial in range(FEWER):
        request = gate.decide(ask(gate, shop, trial), work=False)
        asked = len(model.requests)
        race(*[partial(advance, request.run_id)] * 4)

        assert shop.paid == refund(trial)
        assert len(model.requests) == asked + 1
        assert Run.objects.get(id=request.run_id).status == "idle"
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_an_approval_against_a_stop_pays_nothing(gate, shop):
    for trial in range(FEWER):
        request = ask(gate, shop, trial)
        stop = partial(stop_run, actor=SERVICE, run_id=request.run_id)
        decided, stopped = race(answering(gate, request, "ana"), stop, trial=trial)
        gate.work()
        request.refresh_from_db()

        assert (stopped.status, request.status, shop.paid) == ("stopped", "cancelled", [])
        if isinstance(decided, Conflict):
            assert str(decided) == "This request is already cancelled."
        assert Decision.objects.filter(request=request).exists() != isinstance(decided, Conflict)


def test_a_claim_against_a_stop_either_pays_and_says_so_or_pays_nothing(gate, shop):
    for trial in range(FEWER):
        request = gate.decide(ask(gate, shop, trial), work=False)
        race(partial(advance, request.run_id), partial(stop_run, actor=SERVICE, run_id=request.run_id), trial=trial)
        request.refresh_from_db()

        assert (request.status, shop.paid) in [("cancelled", []), ("succeeded", refund(trial))]
        assert Run.objects.get(id=request.run_id).status == "stopped"


def test_an_approval_against_expiry_is_either_paid_or_told_that_it_came_too_late(gate, shop, monkeypatch):
    local, now = threading.local(), timezone.now
    monkeypatch.setattr(timezone, "now", lambda: getattr(local, "now", None) or now())

    def at(moment, function):
        local.now = moment
        return function()

    for trial in range(FEWER):
        request = ask(gate, shop, trial)
        # The reviewer is just in time and the sweeper just after it, so either may win.
        approve = partial(at, request.expires_at - timedelta(milliseconds=1), answering(gate, request, "ana"))
        expire = partial(at, request.expires_at, partial(apply_deadlines, request_id=request.id))
        decided, swept = race(approve, expire, trial=trial)
        gate.work()
        request.refresh_from_db()

        assert swept is None
        if isinstance(decided, Conflict):
            assert (str(decided), request.status, shop.paid) == ("This request is already expired.", "expired", [])
        else:
            assert (request.status, shop.paid) == ("succeeded", refund(trial))


def test_fifty_simultaneous_refunds_of_ten_dollars_let_exactly_five_under_a_cap_of_fifty(gate):
    small = {"name": "Small", "then": "allow", "up_to": "20.00 USD", "cap": {"total": "50.00 USD"}}
    gate.policy(refund_order={"rules": [small]})

    requests = race(*(partial(gate.submit, 1000, f"ORD-{number}") for number in range(50)), connected=False)

    assert sum(request.automatic for request in requests) == 5
