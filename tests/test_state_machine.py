"""Random histories of calls, decisions, deadlines and crashes, through the real loop.

For a longer search, with a new seed and shrinking: STATE_MACHINE_EXAMPLES=500 pytest tests/test_state_machine.py
"""

import io
import json
import os
import sys
from collections import defaultdict
from contextlib import contextmanager, suppress
from itertools import count, pairwise

import pytest
from django.core.management import call_command
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from agent import sweeper
from agent.actions import resume_run, start_run, stop_run
from agent.loop import advance, leases
from agent.models import Run
from approvals.actions.decide import decide
from approvals.actions.outcomes import resolve_unknown
from approvals.actions.people import add_user
from approvals.actions.transaction import Action
from approvals.errors import Refused
from approvals.models import Answer, Event, Request, User
from tests.support import wire_rules
from tests.support.database import empty_database
from tests.support.gate import OPERATOR, SERVICE
from tests.support.model_server import call, reply, say
from tests.support.oracle import POLICIES, Oracle

LONGER = int(os.environ.get("STATE_MACHINE_EXAMPLES", "0"))
REVIEWERS = ("ana", "ben", "cy")
MOVES = {
    "pending": {"approved", "declined", "returned", "expired", "cancelled", "blocked"},
    "approved": {"executing", "pending", "expired", "cancelled", "blocked", "failed"},
    "executing": {"succeeded", "failed", "unknown"},
    "unknown": {"succeeded", "failed"},
}

amounts = st.sampled_from([20_000, 1_000, 30_000, 7_000])
tools = st.sampled_from(["refund_order", "issue_credit", "refund_order", "lookup_order", "no_such_tool"])
turns = st.lists(st.tuples(tools, st.integers(1, 6), amounts), min_size=1, max_size=3)
picks = st.integers(0, 5)
policies = st.sampled_from(list(POLICIES))
# What the worker does next: nothing yet, all that is due, or die at a named point or at its nth boundary.
named_points = st.sampled_from(["finishes", "dies after the effect", "dies after the claim", "is late"])
workers = named_points | st.integers(0, 15)


class Killed(BaseException):
    """Passes every handler, as if the process had died."""


@contextmanager
def dying(point):
    """Every action has two boundaries: just before it commits, and just after."""
    boundaries = count()
    write, send_hints = Action.write, Action.send_hints

    def has(act, status):
        return any(request.status == status for request in act.changed_requests.values())

    def before_commit(act):
        write(act)
        if point == next(boundaries) or (point == "dies after the effect" and has(act, "succeeded")):
            raise Killed

    def after_commit(act):
        if point == next(boundaries) or (point == "dies after the claim" and has(act, "executing")):
            raise Killed
        send_hints(act)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(Action, "write", before_commit)
        patch.setattr(Action, "send_hints", after_commit)
        yield


def one_of(items, pick):
    items = list(items)
    return items[pick % len(items)] if items else None


def requests(*statuses):
    return Request.objects.filter(status__in=statuses).order_by("seq")


class Histories(RuleBasedStateMachine):
    def __init__(self, gate, shop, attempts):
        super().__init__()
        empty_database()
        shop.reset()
        attempts.clear()
        self.gate, self.shop, self.attempts = gate, shop, attempts
        self.oracle = Oracle()
        self.plans, self.heard, self.claimed, self.views = {}, {}, {}, defaultdict(dict)
        gate.model.respond = self.respond
        for name in REVIEWERS:
            groups = ["finance"] if name in self.oracle.finance else []
            add_user(actor=OPERATOR, username=name, password=None, roles=["reviewer"], groups=groups)

    def respond(self, body):
        """Depends on the conversation alone, so that a turn lost in a crash is proposed again."""
        blocks = [block for message in body["messages"] for block in wire_rules.blocks(message["content"])]
        name = next(name for name in self.plans if name in blocks[0]["text"])
        self.heard[name] = [block for block in blocks if block["type"] == "tool_result"]
        remaining = self.plans[name][sum(message["role"] == "assistant" for message in body["messages"]) :]
        return reply(*remaining[0]) if remaining else say("Done.")

    def actor(self, name):
        return User.objects.get(username=name).as_actor()

    @initialize(policy=policies, plan=st.lists(turns, min_size=1, max_size=2))
    def begin(self, policy, plan):
        """Start with a backlog, or most steps would find nothing to act on."""
        self.change_policy(policy)
        self.submit([[("refund_order", 7, 20_000), ("issue_credit", 8, 1_000)], *plan], "finishes")
        self.submit([[("refund_order", 1, 7_000)], [("refund_order", 9, 30_000)]], "finishes")

    @rule(plan=st.lists(turns, min_size=1, max_size=2), worker=workers)
    def submit(self, plan, worker):
        def proposal(tool, order, amount):
            return call(tool, order_id=f"ORD-{order}", **({} if tool == "lookup_order" else {"amount_cents": amount}))

        name = f"customer-{len(self.plans):03}"
        self.plans[name] = [[proposal(*one) for one in turn] for turn in plan]
        start_run(actor=SERVICE, agent="support", message=f"I am {name}.", customer=name)
        self.work(worker)

    @rule(worker=workers)
    def work(self, worker):
        if worker == "is late":
            return
        self.gate.clock.advance(seconds=16)  # A dead worker's lease lapses.
        with dying(worker):
            for run in Run.objects.filter(leases.is_due()).order_by("seq"):
                advance(run.id)
        self.observe()

    def observe(self):
        for request in Request.objects.all():
            self.oracle.asked_under.setdefault(request.id, self.oracle.policy)
            self.views[request.id].setdefault(request.revision, request)
            if request.claimed_at and str(request.id) not in self.claimed:
                facts = self.shop.facts if request.tool == "refund_order" else {}
                self.oracle.check_claim(request.id, request.arguments, facts)
                arguments = request.arguments
                self.claimed[str(request.id)] = (request.tool, arguments["order_id"], arguments["amount_cents"])

    def answer(self, view, reviewer, answer, amount=None):
        """`view` is the request as the reviewer's page shows it, which may be out of date."""
        edits = {"amount_cents": amount} if amount else {}
        try:
            decide(
                actor=self.actor(reviewer),
                request_id=view.id,
                answer=Answer(answer),
                revision=view.revision,
                reason="Because.",
                arguments=edits,
            )
        except Refused:
            return
        if answer == "approve":
            amended = view.arguments | edits != view.arguments
            facts = self.shop.facts if amended else view.facts
            self.oracle.approved(view.id, reviewer, view.arguments | edits, facts, amended=amended)
        else:
            self.oracle.barred[view.id] = f"the answer was {answer}"
        if answer == Answer.DECLINE:
            self.oracle.declined_orders.add(view.arguments["order_id"])
        self.observe()

    @rule(pick=picks, reviewers=st.lists(st.sampled_from(REVIEWERS), min_size=1, max_size=3), worker=workers)
    def approve(self, pick, reviewers, worker):
        if request := one_of(requests("pending"), pick):
            for reviewer in reviewers:
                self.answer(request, reviewer, "approve")
        self.work(worker)

    @rule(worker=workers)
    def approve_everything(self, worker):
        for request in requests("pending"):
            self.answer(request, "ana", "approve")
            self.answer(request, "cy", "approve")
        self.work(worker)

    @rule(
        change=st.sampled_from(["facts", "policy", "group", "time", "stop", "crash"]), policy=policies, worker=workers
    )
    def approve_just_before(self, change, policy, worker):
        """The gap between an approval and its execution is where most can go wrong."""
        self.approve_everything("dies after the effect" if change == "crash" else "is late")
        if change == "facts":
            self.change_facts(f"{self.shop.facts['Order total']}0", None)
        elif change == "policy":
            self.change_policy(policy)
        elif change == "group":
            self.join_or_leave_finance("ana")
        elif change == "time":
            self.expire(1)
        elif change == "stop":
            self.stop(0)
        self.work(worker)

    @rule(pick=picks, reviewer=st.sampled_from(REVIEWERS), answer=st.sampled_from(list(Answer)), worker=workers)
    def answer_from_an_old_page(self, pick, reviewer, answer, worker):
        if request := one_of(requests("pending", "approved", "declined", "expired").order_by("-revision", "seq"), pick):
            self.answer(self.views[request.id][1], reviewer, answer)
        self.work(worker)

    @rule(pick=picks, reviewer=st.sampled_from(REVIEWERS), amount=amounts, overlap=st.booleans(), worker=workers)
    def amend(self, pick, reviewer, amount, overlap, worker):
        if request := one_of(requests("pending").filter(tool="refund_order"), pick):
            self.answer(request, reviewer, "approve", amount)
            if overlap:
                self.answer(request, REVIEWERS[REVIEWERS.index(reviewer) - 1], "approve")
        self.work(worker)

    @rule(policy=policies)
    def change_policy(self, policy):
        self.gate.policy(
            refund_order={"rules": POLICIES[policy]},
            issue_credit={"rules": POLICIES[policy]},
            lookup_order={"default": "allow"},
        )
        self.oracle.policy = policy

    @rule(total=st.sampled_from(["$1.00", "$640.00"]), refusal=st.sampled_from([None, None, "Already refunded."]))
    def change_facts(self, total, refusal):
        self.shop.facts, self.shop.refusal = {"Order total": total}, refusal

    @rule(reviewer=st.sampled_from(REVIEWERS))
    def join_or_leave_finance(self, reviewer):
        self.oracle.finance ^= {reviewer}
        User.objects.filter(username=reviewer).update(groups=["finance"] if reviewer in self.oracle.finance else [])

    @rule(hours=st.sampled_from([1, 24]))
    def expire(self, hours):
        """The sweeper does not run here: a deadline must hold without it."""
        self.gate.clock.advance(hours=hours, minutes=1)
        for request in Request.objects.filter(claimed_at=None):
            if (request.status == "approved" and not request.queued) or (request.status, hours) == ("pending", 24):
                self.oracle.barred[request.id] = "it expired"

    @rule(worker=workers)
    def sweep(self, worker):
        with dying(worker):
            sweeper.sweep_requests()

    @rule(pick=picks)
    def stop(self, pick):
        if run := one_of(Run.objects.filter(status__in=["running", "waiting"]).order_by("seq"), pick):
            stop_run(actor=SERVICE, run_id=run.id)
            self.oracle.barred |= {request.id: "its run stopped" for request in Request.objects.filter(run_id=run.id)}

    @rule(worker=workers)
    def resolve_unknowns(self, worker):
        for request in requests("unknown"):
            for reviewer in sorted(self.oracle.finance)[:1]:
                happened = str(request.id) in self.attempts
                resolve_unknown(actor=self.actor(reviewer), request_id=request.id, happened=happened)
        self.work(worker)

    @invariant()
    def only_what_was_approved_is_executed(self):
        for key, attempts in self.attempts.items():
            assert set(attempts) == {self.claimed.get(key)}, "executed something other than what was approved"

    @invariant()
    def nothing_is_paid_twice(self):
        for attempts in self.attempts.values():
            assert len(attempts) == 1 or attempts[0][0] == "issue_credit", "a tool that is not idempotent ran twice"

    @invariant()
    def every_move_has_its_event(self):
        changes = defaultdict(list)
        for request_id, body, content in Event.objects.order_by("seq").values_list("request_id", "body", "content"):
            changes[request_id].append(
                json.loads(body)["data"].get("set", {}) | json.loads(content or "{}").get("set", {})
            )
        for request in Request.objects.all():
            folded = {name: value for change in changes[request.id] for name, value in change.items()}
            for name, default in {
                "status": None,
                "arguments": None,
                "revision": 1,
                "attempts": 0,
                "approvers": [],
            }.items():
                assert folded.get(name, default) == getattr(request, name), f"{name} changed with no event"
            statuses = [change["status"] for change in changes[request.id] if "status" in change]
            assert all(after in MOVES.get(before, ()) for before, after in pairwise(statuses)), statuses

    def teardown(self):
        if sys.exception() is None:
            self.wind_down()
            self.only_what_was_approved_is_executed()
            self.nothing_is_paid_twice()
            self.every_move_has_its_event()
            self.every_call_has_one_true_result()
            self.the_chain_verifies()

    def wind_down(self):
        """With no more faults, and someone to answer, every run must come to rest."""
        if "ana" not in self.oracle.finance:
            self.join_or_leave_finance("ana")
        for _ in range(12):
            for run in Run.objects.filter(status="failed"):
                resume_run(actor=SERVICE, run_id=run.id)
            sweeper.sweep_requests()
            for request in requests("pending"):
                self.answer(request, "ana", Answer.DECLINE)
            self.resolve_unknowns("finishes")
            if not (requests(*MOVES).exists() or Run.objects.exclude(status__in=["idle", "stopped"]).exists()):
                return
        raise AssertionError("a run or a request is stuck")

    def every_call_has_one_true_result(self):
        for run in Run.objects.filter(status="idle"):
            calls, results = [one for turn in self.plans[run.customer] for one in turn], self.heard[run.customer]
            assert [result["tool_use_id"] for result in results] == [one["id"] for one in calls]
            writes = [result for one, result in zip(calls, results, strict=True) if one["name"] != "lookup_order"]
            paid = [request for request in Request.objects.filter(run_id=run.id) if str(request.id) in self.attempts]
            assert sum(not result.get("is_error") for result in writes) == len(paid), "the model was misinformed"
        assert {str(request.id) for request in requests("succeeded")} == set(self.attempts)

    def the_chain_verifies(self):
        call_command("audit", "verify", stdout=io.StringIO())


@pytest.fixture
def new_history(gate, shop, monkeypatch):
    attempts, pay = {}, shop.pay

    def watched(tool, ctx, order_id, amount_cents, **options):
        attempts.setdefault(ctx.idempotency_key, []).append((tool, order_id, amount_cents))
        return pay(tool, ctx, order_id, amount_cents, **options)

    monkeypatch.setattr(shop, "pay", watched)
    return lambda: Histories(gate, shop, attempts)


def test_a_stale_approval_and_then_a_crash_after_paying_break_no_rule(new_history, gate):
    history = new_history()
    history.begin("large needs two", [])
    history.amend(0, "ana", 30_000, overlap=True, worker="finishes")
    history.approve_just_before("crash", "large needs two", "finishes")
    history.teardown()
    assert {"request.amended", "decision.refused", "request.unknown", "request.succeeded"} <= set(gate.events())


@pytest.mark.timeout(300 + 10 * LONGER)
def test_no_history_pays_twice_pays_unapproved_or_loses_a_result(new_history):
    search = settings(
        max_examples=LONGER or 15,
        stateful_step_count=25,
        derandomize=not LONGER,
        phases=[Phase.generate, Phase.shrink] if LONGER else [Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(new_history, settings=search)
