"""A write is never repeated on a guess, and a run that was interrupted goes on by itself."""

import threading

import pytest

from agent import limits
from agent.actions import stop_run
from agent.loop import advance, leases
from agent.models import Entry, Run
from approvals.actions.outcomes import resolve_unknown
from approvals.errors import Conflict
from approvals.models import Request
from okayed import ToolError, tool
from tests.support.gate import SERVICE
from tests.support.model_server import call, say
from tests.support.services import wait_until


def raises(*errors):
    """Raises each error in turn, and then nothing."""
    remaining = list(errors)

    def hook():
        if remaining:
            raise remaining.pop(0)

    return hook


def retry_until_done(gate):
    for _ in range(4):
        gate.clock.advance(seconds=10)
        gate.work()
    return Request.objects.get()


def resolve(gate, *, happened):
    resolve_unknown(actor=gate.user().as_actor(), request_id=Request.objects.get().id, happened=happened)
    gate.work()


class Stall:
    """A worker in a thread of its own, which stops at the hook until it is told to go on."""

    def __init__(self):
        self._reached, self._resume = threading.Event(), threading.Event()

    def hook(self, *_):
        if not self._reached.is_set():
            self._reached.set()
            self._resume.wait(20)

    def start(self, run_id=None):
        self._thread = threading.Thread(target=advance, args=(run_id or Run.objects.get().id,))
        self._thread.start()
        assert self._reached.wait(20)

    def finish(self):
        self._resume.set()
        self._thread.join()


def test_a_tool_error_means_that_nothing_happened(gate, model, shop):
    shop.before_paying = raises(ToolError("The card has expired."))
    request = gate.decide(gate.ask())

    assert request.status == "failed"
    assert model.results() == [model.results()[0] | {"content": "The card has expired.", "is_error": True}]


def test_an_error_after_the_payment_is_not_reported_as_failure_and_is_not_retried(gate, model, shop):
    shop.after_paying = raises(ConnectionResetError("token=secret"))
    gate.decide(gate.ask())

    assert (retry_until_done(gate).status, Run.objects.get().status) == ("unknown", "waiting")
    assert (len(shop.keys), len(model.requests)) == (1, 1)


def test_a_person_who_confirms_the_payment_lets_the_run_go_on(gate, model, shop):
    shop.after_paying = raises(ConnectionResetError())
    gate.decide(gate.ask())
    resolve(gate, happened=True)

    [result] = model.results()
    assert "took effect" in result["content"]
    assert ("is_error" in result, len(shop.paid), Run.objects.get().status) == (False, 1, "idle")
    with pytest.raises(Conflict, match="sam already recorded"):
        resolve(gate, happened=False)


def test_it_did_not_happen_is_an_error_for_the_model_and_sets_a_hold(gate, model, shop):
    shop.before_paying = raises(ConnectionResetError())
    gate.decide(gate.ask())
    resolve(gate, happened=False)

    assert model.results()[0]["is_error"]
    gate.policy(refund_order={"default": "allow"})
    assert gate.ask().status == "pending"


def test_an_idempotent_tool_is_called_again_with_the_same_key_whatever_policy_now_says(gate, model, shop):
    shop.after_paying = raises(ConnectionResetError(), ConnectionResetError())
    gate.decide(gate.ask(tool="issue_credit"))
    gate.policy(issue_credit={"default": "block"})

    assert retry_until_done(gate).status == "succeeded"
    assert (len(shop.keys), len(set(shop.keys)), len(shop.paid)) == (3, 1, 1)
    assert model.results()[0]["content"] == '{"refunded":4990}'


def test_an_idempotent_tool_that_keeps_breaking_becomes_unknown(gate, shop):
    shop.after_paying = raises(*[ConnectionResetError()] * 10)
    gate.decide(gate.ask(tool="issue_credit"))

    assert (retry_until_done(gate).status, len(shop.keys)) == ("unknown", 4)


def test_a_refusal_on_a_retry_does_not_prove_that_the_first_attempt_did_nothing(gate, shop):
    shop.after_paying = raises(ConnectionResetError(), ToolError("Already credited."))
    gate.decide(gate.ask(tool="issue_credit"))

    assert retry_until_done(gate).status == "unknown"


def test_a_write_that_times_out_is_unknown_until_its_true_outcome_arrives(gate, model, shop):
    release = threading.Event()
    shop.before_paying = release.wait
    request = gate.decide(gate.ask())
    assert request.status == "unknown"

    release.set()
    wait_until(lambda: Request.objects.get().status == "succeeded")
    gate.work()

    assert (Request.objects.get().late_outcome, len(shop.paid)) == ("succeeded", 1)
    assert model.results()[0]["content"] == '{"refunded":4990}'


def test_a_worker_that_stalls_in_the_tool_is_not_repeated_and_its_late_outcome_is_flagged(gate, model, shop, clock):
    stall = Stall()
    shop.before_paying = stall.hook
    gate.decide(gate.ask(), work=False)
    stall.start()

    clock.advance(seconds=16)
    gate.work()
    assert Request.objects.get().status == "unknown"
    resolve(gate, happened=False)
    entries = Entry.objects.count()
    stall.finish()

    request = Request.objects.get()
    assert (request.status, request.late_outcome, len(shop.paid)) == ("failed", "succeeded", 1)
    assert Entry.objects.count() == entries


def test_a_worker_that_stalls_in_the_model_call_writes_nothing_over_its_successor(gate, model, clock):
    stall = Stall()
    run = gate.start(say("Hello."))
    model.script(lambda body: stall.hook() or call("refund_order", order_id="ORD-1", amount_cents=1), say("Successor."))
    gate.interrupt("Again.")
    stall.start()

    clock.advance(seconds=16)
    gate.work()
    stall.finish()

    run.refresh_from_db()
    assert (run.reply, run.entries.count(), Request.objects.count()) == ("Successor.", 4, 0)


def test_a_heartbeat_keeps_a_slow_step_from_being_taken_over(gate, shop, clock):
    stall = Stall()
    shop.before_paying = stall.hook
    gate.decide(gate.ask(), work=False)
    stall.start()

    for _ in range(3):
        clock.advance(seconds=10)
        leases.heartbeat()
        gate.work()
    stall.finish()

    assert "request.unknown" not in gate.events()
    assert Run.objects.get().status == "idle"


def test_stopping_a_run_in_the_middle_of_a_write_still_records_the_outcome(gate, model, shop):
    stall = Stall()
    shop.before_paying = stall.hook
    request = gate.decide(gate.ask(), work=False)
    stall.start()

    stop_run(actor=SERVICE, run_id=request.run_id)
    stall.finish()

    assert (Request.objects.get().status, Run.objects.get().status, len(model.requests)) == ("succeeded", "stopped", 1)


def test_a_write_that_never_reports_after_its_run_was_stopped_becomes_unknown(gate, shop, clock):
    shop.after_paying = raises(ConnectionResetError())
    request = gate.decide(gate.ask(tool="issue_credit"))
    stop_run(actor=SERVICE, run_id=request.run_id)

    assert (retry_until_done(gate).status, len(shop.keys)) == ("unknown", 1)


def test_a_run_that_kills_every_worker_that_takes_it_fails_in_the_end(gate, clock):
    run = gate.start(say("Hello."))
    gate.interrupt("Again.")
    for _ in range(limits.RECOVERIES + 1):
        with leases.taken(run.id) as lease:
            assert lease
        clock.advance(seconds=16)
    gate.work()

    run.refresh_from_db()
    assert (run.status, "interrupted 9 times" in run.error) == ("failed", True)


def test_a_late_success_outranks_a_person_who_said_it_did_not_happen(gate, model, shop):
    gate.policy(refund_order={"rules": [{"name": "Large", "then": "review", "over": "500.00 USD", "approvals": 2}]})
    release = threading.Event()
    shop.before_paying = release.wait
    request = gate.decide(gate.ask(40000))
    resolve_unknown(actor=gate.user().as_actor(), request_id=request.id, happened=False)

    release.set()
    wait_until(lambda: Request.objects.get().late_outcome)
    gate.work()

    assert (model.results()[0]["content"], "is_error" in model.results()[0]) == ('{"refunded":40000}', False)
    assert gate.ask(40000).rules == ["Large"]


def test_an_idempotent_tool_is_not_called_again_once_its_key_may_be_forgotten(gate, shop, clock):
    shop.after_paying = raises(ConnectionResetError())
    gate.decide(gate.ask(tool="issue_credit"))
    clock.advance(hours=12)

    assert (retry_until_done(gate).status, len(shop.keys)) == ("unknown", 1)


def test_a_write_that_returns_a_generator_has_not_succeeded_until_it_is_consumed(gate, deploy):
    @tool
    def pay(order_id: str, amount_cents: int) -> object:
        return (1 / 0 for _ in range(1))

    deploy(pay)
    assert gate.decide(gate.ask(tool="pay")).status == "unknown"


def test_a_tool_that_holds_its_share_of_threads_makes_only_its_own_callers_wait(gate, shop, clock, settings):
    settings.OKAYED_WORKER_THREADS = 6
    first, second, other = gate.ask(1, "ORD-1"), gate.ask(2, "ORD-2"), gate.ask(3, "ORD-3", tool="issue_credit")
    stall = Stall()
    shop.before_paying = stall.hook
    gate.decide(first, work=False)
    stall.start(first.run_id)

    gate.decide(second)
    gate.decide(other)
    assert (second.status, other.status) == ("approved", "succeeded")

    stall.finish()
    clock.advance(seconds=3)
    gate.work()
    assert [cents for _, _, cents in shop.paid] == [3, 1, 2]


def test_a_late_success_calls_back_the_approval_of_its_replacement(gate, shop):
    stall = Stall()
    shop.before_paying = stall.hook
    first = gate.decide(gate.ask(), work=False)
    stall.start()
    gate.clock.advance(seconds=16)
    gate.work()
    resolve(gate, happened=False)
    second = gate.decide(gate.ask(), work=False)

    stall.finish()
    gate.work()

    second.refresh_from_db()
    assert (second.status, shop.keys) == ("pending", [str(first.id)])
    assert "took effect after all" in second.why[0]


@pytest.mark.parametrize(("faults", "status"), [(2, "succeeded"), (20, "failed")])
def test_a_check_that_breaks_before_execution_is_tried_again_for_a_while(gate, deploy, faults, status):
    @tool
    def pay(order_id: str, amount_cents: int) -> None: ...

    hooks = [lambda: None]
    pay.check(lambda: hooks[-1]())  # noqa: PLW0108
    deploy(pay)
    request = gate.ask(tool="pay")
    hooks.append(raises(*(ConnectionError() for _ in range(faults))))
    gate.decide(request)
    for _ in range(10):
        gate.clock.advance(seconds=60)
        gate.work()

    assert (Request.objects.get().status, Run.objects.get().status) == (status, "idle")
