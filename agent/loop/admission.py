"""Check a turn's calls, bring them to the gate together, and run the reads that it allows side by side."""

import time
from collections import Counter
from dataclasses import replace
from uuid import UUID

from agent import conversation, limits
from agent.checking import Check, tool_of
from agent.executor import Fault, Job, Refusal, Returned, as_text
from agent.loop import untrusted
from agent.loop.leases import Lease
from agent.loop.results import answer, close_turn, rest_or_end_turn, turn_away
from agent.models import CallRecord, Run
from agent.tools import Tool
from approvals.actions.changes import first_open
from approvals.actions.submit import submit
from approvals.actions.transaction import Action
from approvals.calls import Call
from approvals.errors import Invalid, Refused
from approvals.models import Request
from approvals.queries.ledger import calls_since


def is_new(call: CallRecord) -> bool:
    """An allowed read stays new until its result is saved, so after a crash it meets policy again."""
    return "result" not in call and "request" not in call


def admit_calls(lease: Lease) -> None:
    run = lease.run
    new = [record for record in run.calls if is_new(record)]
    checked = _check_all(lease, new)
    reads: list[tuple[CallRecord, Tool, Call]] = []
    with lease.step() as act:
        queued = any("request" in record for record in run.calls) and first_open(run.id) is not None
        admitted: Counter[str] = Counter()
        for record, outcome in zip(new, checked, strict=True):
            if isinstance(outcome, untrusted.OutsideRefusal):
                untrusted.note_source(run, record["tool"])
        # The turn's reads come back before any of its side effects runs, whatever the order asked.
        tools = [outcome[0] for outcome in checked if not isinstance(outcome, Refused)]
        coming = [tool.name for tool in tools if tool.untrusted and tool.spec.read_only]
        for record, outcome in zip(new, checked, strict=True):
            if isinstance(outcome, Refused):
                turn_away(run, record, str(outcome))
                continue
            tool, call = outcome
            sources = list(dict.fromkeys(run.untrusted + ([] if tool.spec.read_only else coming)))
            if refusal := untrusted.refusal(tool, sources):
                turn_away(run, record, refusal)
                continue
            if _over_rate_limit(act, run, tool, admitted[tool.name]):
                turn_away(run, record, f"{tool.name} is limited to {tool.rate_limit}, so this call was not executed.")
                continue
            admitted[tool.name] += 1
            if request := _submit(lease, record, call, sources, queued=queued):
                queued = queued or request.is_open
                coming += [tool.name] if tool.untrusted and request.is_open else []
            else:
                reads.append((record, tool, call))
        if not reads:
            rest_or_end_turn(act, lease)
    if reads:
        _read_all(lease, reads)


def _check_all(lease: Lease, records: list[CallRecord]) -> list[tuple[Tool, Call] | Refused]:
    """For each call, its tool and its checked form, or else the error for the model."""
    started: list[tuple[Tool, Check] | Refused] = []
    for record in records:
        try:
            if "problem" in record:
                raise Invalid(record["problem"])
            tool = tool_of(lease.run, record["tool"])
            if tool.has_check:
                lease.save()  # A check may be slow, or crash.
            ctx = conversation.context(lease.run, lease.entries, key=record["key"])
            started.append((tool, Check(lease.run, tool, ctx, tool.validate(record["arguments"]))))
        except Refused as error:
            started.append(error)
    checked: list[tuple[Tool, Call] | Refused] = []
    for item in started:
        try:
            checked.append(item if isinstance(item, Refused) else (item[0], untrusted.checked_call(lease.run, *item)))
        except Refused as error:
            checked.append(error)
    return checked


def _over_rate_limit(act: Action, run: Run, tool: Tool, in_this_turn: int) -> bool:
    if tool.rate_limit is None:
        return False
    since = act.now - tool.rate_limit.window
    earlier = calls_since(tool=tool.name, since=since, customer_key=run.customer_key, run_id=run.id)
    return earlier + in_this_turn >= tool.rate_limit.calls


def _submit(lease: Lease, record: CallRecord, call: Call, sources: list[str], *, queued: bool) -> Request | None:
    run = lease.run
    request = submit(
        actor=run.actor,
        call=call,
        origin=replace(run.origin, untrusted=tuple(sources)),
        request_id=UUID(record["key"]),
        quotes=conversation.quotes(run, lease.entries),
        later=run.inbox,
        queued=queued,
    )
    if request:
        record["request"] = True
    return request


def _read_all(lease: Lease, reads: list[tuple[CallRecord, Tool, Call]]) -> None:
    jobs, began = [], time.monotonic()
    for record, tool, call in reads:
        ctx = conversation.context(lease.run, lease.entries, key=record["key"])
        jobs.append((record, tool, Job(tool.bind(ctx, call.arguments), name=tool.name, timeout=tool.timeout)))
    for record, tool, job in jobs:
        outcome = job.outcome()
        if isinstance(outcome, Fault):
            answer(record, f"{tool.name} {outcome.cause}.", is_error=True)
            continue
        text = as_text(outcome.value) if isinstance(outcome, Returned) else outcome.message
        if untrusted.is_untrusted(lease.run, tool):
            untrusted.note_source(lease.run, tool.name)
            text = untrusted.fence(text)
        answer(record, text, is_error=isinstance(outcome, Refusal))
    # A quick read is safe and cheap to repeat after a crash, so its result can wait for the next step.
    if time.monotonic() - began < limits.QUICK_READ_SECONDS and all("result" in call for call in lease.run.calls):
        close_turn(lease)
        return
    with lease.step() as act:
        rest_or_end_turn(act, lease)
