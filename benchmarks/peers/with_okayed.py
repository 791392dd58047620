"""Okayed as its embedded server runs it, less HTTP: worker threads, sweeper, policy, signed log and live hints."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import django
from django.db import connections

os.environ.update(DJANGO_SETTINGS_MODULE="okayed.settings", OKAYED_AGENTS="benchmarks.peers.agents")
django.setup()

from agent import dispatch
from agent.actions import start_run
from agent.models import Run
from approvals import actors
from approvals.actions.changes import first_open
from approvals.actions.decide import decide
from approvals.actions.people import add_user
from approvals.actions.policy import publish_policy
from approvals.management.base import open_gate
from approvals.models import Answer
from approvals.models.rows import rows
from approvals.policy.validation import parse_policy
from benchmarks.peers import workload
from okayed import working


class Workers(ThreadPoolExecutor):
    """Lets a caller wait for the work on its run, as it would over HTTP."""

    def __init__(self):
        super().__init__(32)
        self.work = {}

    def submit(self, advance, run_id):
        self.work[run_id] = super().submit(advance, run_id)

    def wait_for(self, run_id):
        connections.close_all()
        self.work.pop(run_id).result()


def start(order_id, prompt):
    run = start_run(actor=shop, agent="support", message=prompt, customer=f"customer of {order_id}")
    workers.wait_for(run.id)
    return first_open(run.id)


def approve(request):
    decide(actor=reviewer, request_id=request.id, answer=Answer.APPROVE, revision=request.revision)
    workers.wait_for(request.run_id)
    [reply] = rows(Run).values("reply", id=request.run_id)
    connections.close_all()
    return reply


open_gate()
shop, admin = actors.service("shop"), actors.operator("benchmark")
reviewer = add_user(actor=admin, username="sam", password=None, roles=["reviewer"], groups=[]).as_actor()
publish_policy(actor=admin, policy=parse_policy(workload.POLICY), based_on=0, reason="-")
workers, for_good = Workers(), ExitStack()
dispatch.work_in(workers)
for_good.enter_context(working.sweeping())
