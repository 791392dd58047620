"""An installation of a given size, with something for every route to act on. Import once Django is set up."""

import uuid
from datetime import timedelta

from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.db import connection
from django.test import Client
from django.utils import timezone

from agent.actions import start_run, stop_run
from agent.models import Run, RunStatus
from approvals.actions.claim import claim
from approvals.actions.invitations import invite
from approvals.actions.monitoring import BATCH, count_events
from approvals.actions.outcomes import give_up
from approvals.actions.outside import submit_call
from approvals.actions.submit import submit
from approvals.actions.transaction import action
from approvals.calls import Call
from approvals.models import ApiKey, Request
from approvals.queries.gate import current_gate
from benchmarks import filling
from benchmarks.wide import EVENTS, PEOPLE, RUNS, WAITING
from tests.support import shop
from tests.support.gate import OPERATOR, SERVICE, Driver
from tests.support.model_server import fail
from tests.test_access import World

KEYS = {"agent": SERVICE.name, "review": "reviewer", "audit": "auditor", "metrics": "prometheus"}


def build(scale, model):
    filling.fill(EVENTS * scale, waiting=WAITING * scale)
    gate = Driver(model, clock=None)
    _add_runs(RUNS * scale)
    for number in range(PEOPLE * scale):
        person, token = invite(actor=OPERATOR, username=f"person-{number}", roles=["reviewer"], groups=[], email="")
        gate.key(person.username, "review")
    headers = {"nobody": {}} | {role: _signed_in(gate.user(role, role)) for role in ("reviewer", "auditor", "admin")}
    headers |= {f"{scope} key": {"authorization": f"Bearer {gate.key(name, scope)}"} for scope, name in KEYS.items()}
    values = _requests(gate) | {"user_id": person.pk, "token": token, "key_id": ApiKey.objects.earliest("pk").pk}
    today = timezone.localdate()
    values |= {"seq": current_gate().seq, "version": current_gate().policy_version}
    values |= {"last_week": today - timedelta(days=7), "last_year": today - timedelta(days=364)}
    # What the workers and autovacuum would have done by now. Okayed never analyses SQLite, so neither does this.
    for _ in range(0, current_gate().seq, BATCH):
        count_events()
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
    return World(values, headers, Client(headers={"host": "localhost"}))


def _add_runs(count):
    """Half made a request and were stopped. The rest are put to rest directly, which spares a model call for each."""
    with action():
        for number in range(count):
            run = start_run(actor=SERVICE, agent="support", message="Where is my refund?", customer=f"caller-{number}")
            if number % 2:
                arguments = {"order_id": f"RUN-{number}", "amount_cents": 4990}
                call = Call(spec=shop.refund_order.spec, arguments=arguments, customer=run.customer, agent=run.agent)
                submit(actor=SERVICE, call=call, origin=run.origin, request_id=uuid.uuid4())
                stop_run(actor=SERVICE, run_id=run.id)
        Run.objects.filter(status=RunStatus.RUNNING).update(status=RunStatus.IDLE)


def _signed_in(user):
    TOTP.activate(user, generate_totp_secret())
    RecoveryCodes.activate(user)
    client = Client()
    client.force_login(user)
    return {"cookie": f"okayed_session={client.cookies['okayed_session'].value}"}


def _requests(gate):
    """The id of a request or a run in each state that some route needs."""
    before_failing = gate.ask(order_id="ORD-FAILED", customer="failed")
    gate.model.script(fail(400))
    gate.decide(before_failing)
    waiting = gate.ask()
    values = {
        "failed": before_failing.run_id,
        "run_id": waiting.run_id,
        "request_id": waiting.id,
        "request_seq": waiting.seq,
    }
    for name in ("pending", "declined", "approved", "executing", "unknown"):
        about = {"customer": name, "conversation": name, "context": ""}
        request, _ = submit_call(actor=SERVICE, key=name, tool="elsewhere", arguments={"for": name}, **about)
        if name != "pending":
            gate.decide(request, "decline" if name == "declined" else "approve", work=False)
        if name in ("executing", "unknown"):
            claim(actor=SERVICE, request_id=request.id)
        if name == "unknown":
            give_up(actor=SERVICE, request_id=request.id, cause="timeout")
        values[name] = request.id
    return values | {"middle": Request.objects.order_by("seq")[Request.objects.count() // 2].seq}
