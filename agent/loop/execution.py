"""Execute a turn's approved requests in order, never twice, and wait when a person is needed."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from agent import conversation, limits
from agent.checking import Check, CheckBroke, unchanged_tool
from agent.executor import Fault, Job, Refusal
from agent.loop import untrusted
from agent.loop.leases import Lease
from agent.loop.reporting import report_and_go_on, report_late
from agent.loop.results import rest_or_end_turn
from agent.models import RunStatus
from agent.tools import Context, Tool
from approvals.actions.changes import first_open
from approvals.actions.claim import claim, claim_again, fail_check
from approvals.actions.outcomes import give_up
from approvals.errors import Conflict, Halted, Invalid, Refused
from approvals.models import Request
from approvals.states import Status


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
        report_and_go_on(lease, request, outcome)
        return
    try:
        with lease.step(), suppress(Conflict):
            if request.can_be_retried:
                lease.postpone(seconds=3 ** (request.attempts - 1))
            else:
                give_up(actor=lease.run.actor, request_id=request.id, cause=f"The tool {outcome.cause}.")
    finally:
        job.when_ended(partial(report_late, lease.run, request))


def _context(lease: Lease, request: Request) -> Context:
    return conversation.context(lease.run, lease.entries, key=str(request.id), amended=request.proposed is not None)
