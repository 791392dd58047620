"""Play one case through the real loop and gate, as its customer and its reviewer."""

import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from uuid import UUID

from django.db import connections
from django.utils import timezone

from agent import limits
from agent.actions import send_message, start_run
from agent.agents import Agent
from agent.evals import tracing
from agent.evals.cases import Case, Suite
from agent.evals.doubles import Doubles, Script
from agent.evals.scoring import Made, Score, Trace, score
from agent.loop import leases, take_step
from agent.models import Run, RunStatus, Speaker
from agent.providers import provider_for
from approvals import actors
from approvals.actions.changes import first_open
from approvals.actions.decide import decide
from approvals.actors import Actor
from approvals.errors import Invalid
from approvals.models import Answer

CALLER = actors.service("eval")
# A decline recalls every open request on its subject, another case's too. So each decision is carried out alone.
_reviewing = threading.Lock()


class _Over(Exception):
    """The case goes no further."""


class Play:
    def __init__(self, agent: Agent, suite: Suite, case: Case, *, doubles: Doubles, reviewer: Actor) -> None:
        self._agent, self._case, self._doubles, self._reviewer = agent, case, doubles, reviewer
        self._script = Script([*case.results, *suite.results])
        self._reviews = deque(case.reviewer)
        self._trace = Trace()

    def score(self) -> Score:
        try:
            self._play()
        finally:
            connections.close_all()
        return score(self._agent, self._case, self._trace)

    def _play(self) -> None:
        lines, trace = self._case.conversation, self._trace
        # A customer of its own keeps a case clear of the others' rate limits.
        run = start_run(actor=CALLER, agent=self._agent.name, message=lines[0].customer, customer=str(uuid.uuid4()))
        self._doubles.scripts[str(run.id)] = self._script
        with suppress(_Over):
            for line in lines[1:]:
                if line.assistant:
                    self._speak_for_model(run.id, line.assistant)
                else:
                    self._settle(run.id)
                    send_message(actor=CALLER, run_id=run.id, message=line.customer)
            trace.reached_last_message = True
            self._settle(run.id, until_first_call=self._case.outcome is None)
            if self._reviews:
                trace.problems.append(f"The reviewer was never asked, and had {len(self._reviews)} more to answer.")
        tracing.read_run(run.id, into=trace)
        trace.problems += [f"The case gives no result for {Made(*call)}." for call in self._script.unanswered]

    def _speak_for_model(self, run_id: UUID, text: str) -> None:
        with leases.taken(run_id) as lease:
            assert lease is not None
            with lease.step():
                lease.read_inbox()
                lease.append(Speaker.ASSISTANT, provider_for(self._agent.model).saying(text))
                lease.release(RunStatus.IDLE)

    def _settle(self, run_id: UUID, *, until_first_call: bool = False) -> None:
        while (run := Run.objects.get(id=run_id)).status != RunStatus.IDLE:
            if run.status == RunStatus.FAILED or run.failures >= limits.EVAL_TRIES:
                self._trace.fault = run.error or "The run failed."
                raise _Over
            if run.status == RunStatus.WAITING:
                self._review(run_id)
                continue
            if run.due_at:
                time.sleep(max(0, min((run.due_at - timezone.now()).total_seconds(), limits.BACKOFF_SECONDS)))
                Run.objects.filter(id=run_id).update(due_at=None)
            with leases.taken(run_id) as lease:
                while lease and lease.run.leased:
                    self._step(lease, until_first_call=until_first_call)

    def _step(self, lease: leases.Lease, *, until_first_call: bool) -> None:
        asking, before = not lease.run.calls, len(lease.entries)
        seen = len(self._script.unanswered)
        take_step(lease, room=True)
        self._trace.turns += sum(entry.speaker == Speaker.ASSISTANT for entry in lease.entries[before:])
        # Not straight after asking: the calls must first meet validation, for their errors to count.
        if until_first_call and not (asking and lease.run.calls) and tracing.first_call(lease.run, lease.entries):
            del self._script.unanswered[seen:]  # The model will not read those results.
            lease.save()
            raise _Over

    def _review(self, run_id: UUID) -> None:
        with _reviewing:
            self._decide(run_id)
            with leases.taken(run_id) as lease:
                while lease and lease.run.leased:
                    if lease.run.calls:
                        take_step(lease, room=True)
                    else:
                        lease.hand_back(seconds=0)

    def _decide(self, run_id: UUID) -> None:
        request = first_open(run_id)
        assert request is not None
        if not self._reviews:
            self._trace.problems.append(f"The reviewer has no answer for {Made(request.tool, request.arguments)}.")
            raise _Over
        review = self._reviews.popleft()
        try:
            decide(
                actor=self._reviewer,
                request_id=request.id,
                revision=request.revision,
                answer=Answer(review.answer),
                reason=review.reason,
                arguments=review.arguments,
            )
        except Invalid as error:
            self._trace.problems.append(f"The reviewer's answer does not fit {request.tool}: {error}")
            raise _Over from None
