"""Drives the gate and the loop in this process. Nothing works in the background: `work()` does what is due."""

import sys
import uuid
from datetime import timedelta
from types import ModuleType

import pytest
from django.db import connections
from django.utils import timezone

from agent import sweeper
from agent.actions import send_message, start_run
from agent.loop import advance
from agent.loop.leases import is_due
from agent.models import Run
from approvals import actors
from approvals.actions.decide import decide
from approvals.actions.keys import add_key
from approvals.actions.people import add_user
from approvals.actions.policy import publish_policy
from approvals.actions.submit import submit
from approvals.calls import Call, Origin
from approvals.models import Answer, Event, Request, Scope, User
from approvals.policy.document import Policy
from approvals.queries.gate import current_gate
from okayed import Agent
from tests.support import shop as shop_module
from tests.support.model_server import call, say

PASSWORD = "correct horse battery"
OPERATOR = actors.operator("test")
SERVICE = actors.service("shop")


class Clock:
    """Real time, plus however far the test has moved it."""

    def __init__(self, monkeypatch):
        self.offset = timedelta()
        now = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: now() + self.offset)

    def advance(self, **delta):
        self.offset += timedelta(**delta)


class Driver:
    def __init__(self, model, clock):
        self.model, self.clock = model, clock

    def user(self, name="sam", *roles, groups=()):
        return User.objects.filter(username=name).first() or add_user(
            actor=OPERATOR, username=name, password=PASSWORD, roles=roles or ["reviewer"], groups=groups
        )

    def key(self, name="shop", scope="agent"):
        return add_key(actor=OPERATOR, name=name, scope=Scope(scope))

    def policy(self, **tools):
        policy = Policy.model_validate({"tools": tools})
        return publish_policy(actor=OPERATOR, policy=policy, based_on=current_gate().policy_version, reason="Test")

    def work(self):
        sweeper.sweep_requests()
        while ids := list(Run.objects.filter(is_due()).order_by("seq").values_list("id", flat=True)):
            for run_id in ids:
                advance(run_id)

    def start(self, *steps, message="Please refund me.", customer="ada", agent="support"):
        """Start a run whose model answers with `steps`, and work until it rests."""
        self.model.script(*steps)
        run = start_run(actor=SERVICE, agent=agent, message=message, customer=customer)
        self.work()
        run.refresh_from_db()
        return run

    def write(self, run, message, *steps):
        self.model.script(*steps)
        send_message(actor=SERVICE, run_id=run.id, message=message)
        self.work()
        run.refresh_from_db()

    def interrupt(self, message):
        """Write to the only run from another thread, such as the model server's."""
        send_message(actor=SERVICE, run_id=Run.objects.get().id, message=message)
        connections.close_all()

    def ask(self, amount_cents=4990, order_id="ORD-1", *, tool="refund_order", **options):
        """The request of a new run that proposes one payment. From then on, an unscripted model says "Done."."""
        self.model.respond = self.model.respond or (lambda body: say("Done."))
        run = self.start(call(tool, order_id=order_id, amount_cents=amount_cents), **options)
        return Request.objects.get(run_id=run.id)

    def submit(self, amount_cents=4990, order_id="ORD-1", *, customer="ada", conversation="", **quotes):
        """A request with no run behind it: quick, and nothing executes it."""
        arguments = {"order_id": order_id, "amount_cents": amount_cents, "reason": "damaged"}
        proposal = Call(spec=shop_module.refund_order.spec, arguments=arguments, customer=customer, agent="support")
        origin = Origin(service=SERVICE.name, conversation=conversation)
        return submit(actor=SERVICE, call=proposal, origin=origin, request_id=uuid.uuid4(), **quotes)

    def decide(self, request, answer="approve", *, by="sam", work=True, **options):
        """Answer the revision that `request` holds, then work, then refresh `request`."""
        options = {"reason": "" if answer == "approve" else "Outside the return window"} | options
        actor = self.user(by).as_actor()
        decide(actor=actor, request_id=request.id, answer=Answer(answer), revision=request.revision, **options)
        if work:
            self.work()
        request.refresh_from_db()
        return request

    def events(self, **filters):
        return list(Event.objects.filter(**filters).order_by("seq").values_list("name", flat=True))


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def shop(settings):
    settings.OKAYED_AGENTS = "tests.support.shop"
    shop_module.shop.reset()
    return shop_module.shop


@pytest.fixture
def deploy(shop, settings, monkeypatch):
    """Replace the agent "support" with one that has these tools, as a new release would."""

    def replace(*tools, **options):
        module = ModuleType(f"release_{uuid.uuid4().hex}")
        module.support = Agent(name="support", tools=tools, **options)
        monkeypatch.setitem(sys.modules, module.__name__, module)
        settings.OKAYED_AGENTS = module.__name__

    return replace


@pytest.fixture
def gate(database, model, shop, clock):
    return Driver(model, clock)
