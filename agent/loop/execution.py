"""Execute a turn's approved requests in order, never twice, and wait when a person is needed."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from uuid import UUID

from django.db import InterfaceError, OperationalError, connections

from agent import conversation, limits
from agent.checking import Check, CheckBroke, unchanged_tool
from agent.executor import Fault, Job, Outcome, Refusal, Returned, as_text
from agent.loop import untrusted
from agent.loop.leases import Lease
from agent.loop.results import answer, close_turn
from agent.models import Run, RunStatus
from agent.tools import Context, Tool
from approvals.actions.changes import first_open, load_all
from approvals.actions.claim import claim, claim_again, fail_check
from approvals.actions.outcomes import give_up, report
from approvals.actions.transaction import Action
from approvals.errors import Conflict, Halted, Invalid, Refused
from approvals.models import Request
from approvals.states import NEEDS_A_PERSON, Status

logger = logging.getLogger(__name__)


def settle_turn(lease: Lease) -> None:
    # No lock is needed to look: claiming checks again, and so does letting go.
    request = first_open(lease.run.id)
    if request and request.status == Status.APPROVED:
        _execute(lease, request)
    elif request and request.status == Status.EXECUTING:
        _recover(lease, request)
    else:
        with lease.step() as act:
            rest_or_end_turn(act, lease)


def rest_or_end_turn(act: Action, lease: Lease) -> None:
    """Inside a step: ends the turn if no request is open, and lets the run go if the first one needs a person.

    Both happen under the gate's lock, so a decision cannot slip in between looking and letting go.
    """
    at_gate = {UUID(call["key"]): call for call in lease.run.calls if "request" in call}
    requests = load_all(act, at_gate)
    first = next((request for request in requests if request.is_open), None)
    for request in takewhile(lambda request: request is not first, requests):
        answer(at_gate[request.id], _reply(lease.run, request), is_error=not request.took_effect)
    if first is None:
        close_turn(lease)
    elif first.status in NEEDS_A_PERSON:
        lease.release(RunStatus.WAITING)


def _reply(run: Run, request: Request) -> str:
    """Only the tool's own words are fenced: those of the gate and of a reviewer are meant to be followed."""
    from_tool = request.attempts and (request.late_outcome or not request.resolved_by)
    if from_tool and request.tool in run.untrusted:
        return request.reply_with(untrusted.fence(request.outcome))
    return request.reply


def _execute(lease: Lease, request: Request) -> None:
    run, ctx = lease.run, _context(lease, request)
    try:
        tool = unchanged_tool(run, request)
        if refusal := untrusted.refusal(tool, run.untrusted):
            raise Invalid(refusal)
        facts = untrusted.checked_call(run, tool, Check(run, tool, ctx, request.arguments)).facts
        function = tool.bind(ctx, request.arguments)
    except Refused as error:
        with lease.step(), suppress(Conflict):
            if isinstance(error, untrusted.OutsideRefusal):
                untrusted.note_source(run, request.tool)
            run.failures += 1
            if isinstance(error, CheckBroke) and run.failures < limits.CHECK_FAILURES:
                lease.back_off()
            else:
                run.failures = 0
                fail_check(actor=run.actor, request_id=request.id, revision=request.revision, message=str(error))
        return
    run.failures = 0
    take = partial(claim, revision=request.revision, facts=facts, untrusted=run.untrusted)
    if claimed := _claim(lease, take, request, tool):
        _see_through(lease, claimed, Job(function, name=tool.name, timeout=tool.timeout))


def _recover(lease: Lease, request: Request) -> None:
    """An earlier attempt ended without an outcome. Neither check nor policy is asked: they would say "already done"."""
    with suppress(Refused):
        tool = unchanged_tool(lease.run, request)
        if request.can_be_retried and (tool.spec.idempotent or tool.spec.read_only):
            function = tool.bind(_context(lease, request), request.arguments)
            if claimed := _claim(lease, claim_again, request, tool):
                _see_through(lease, claimed, Job(function, name=tool.name, timeout=tool.timeout))
            return
    with lease.step(), suppress(Conflict):
        give_up(actor=lease.run.actor, request_id=request.id, cause="The worker stopped while the tool was running.")


def _claim(lease: Lease, take: Callable[..., Request], request: Request, tool: Tool) -> Request | None:
    """The claim is committed before the tool is called."""
    with lease.step(), suppress(Conflict):
        try:
            claimed = take(actor=lease.run.actor, request_id=request.id)
        except Halted:
            lease.release(RunStatus.WAITING)
        else:
            # Now, because the outcome is reported without a lease, and may be read under another release.
            if tool.untrusted:
                untrusted.note_source(lease.run, tool.name)
            return claimed
    return None


def _see_through(lease: Lease, request: Request, job: Job) -> None:
    outcome = job.outcome()
    if isinstance(outcome, Fault) and request.tool_spec.read_only:
        outcome = Refusal(f"{request.tool} {outcome.cause}.")
    if not isinstance(outcome, Fault):
        _report_and_go_on(lease, _reporter(lease.run, request, outcome))
        return
    try:
        with lease.step(), suppress(Conflict):
            if request.can_be_retried:
                lease.postpone(seconds=3 ** (request.attempts - 1))
            else:
                give_up(actor=lease.run.actor, request_id=request.id, cause=f"The tool {outcome.cause}.")
    finally:
        job.when_ended(partial(_report_late, lease.run, request))


def _reporter(run: Run, request: Request, outcome: Returned | Refusal) -> "partial[Request]":
    result = as_text(outcome.value) if isinstance(outcome, Returned) else outcome.message
    return partial(report, actor=run.actor, request_id=request.id, ok=isinstance(outcome, Returned), result=result)


def _report_and_go_on(lease: Lease, reporter: "partial[Request]") -> None:
    try:
        with lease.step() as act:
            with suppress(Conflict):
                reporter()
            rest_or_end_turn(act, lease)
    except BaseException:
        _insist(reporter)
        raise


def _report_late(run: Run, request: Request, outcome: Outcome) -> None:
    if not isinstance(outcome, Fault):
        _insist(_reporter(run, request, outcome))


def _insist(reporter: "partial[Request]") -> None:
    """Needs no lease, and outlasts a database restart: what is known about money must not be lost."""
    deadline = time.monotonic() + limits.REPORT_SECONDS
    while True:
        try:
            with suppress(Conflict):
                reporter()
        except (OperationalError, InterfaceError):
            if time.monotonic() > deadline:
                request_id, ok = reporter.keywords["request_id"], reporter.keywords["ok"]
                logger.critical("Request %s ended with ok=%s, which could not be saved", request_id, ok)
                raise
            connections.close_all()
            time.sleep(1)
        else:
            return


def _context(lease: Lease, request: Request) -> Context:
    return conversation.context(lease.run, lease.entries, key=str(request.id), amended=request.proposed is not None)
