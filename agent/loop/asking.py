"""One model call, and what each way of stopping means for the run."""

import uuid

from django.db import connections

from agent import limits, output, registry, search
from agent.loop import untrusted
from agent.loop.leases import Lease
from agent.loop.results import answer, close_turn, turn_away
from agent.models import CallRecord, Run, RunStatus, Speaker
from agent.providers import provider_for
from agent.providers.base import ModelBusy, ModelError, ProposedCall, Reply, Stop
from approvals.actions.transaction import action
from approvals.actors import SYSTEM
from approvals.errors import Invalid, Refused
from approvals.values import Json, check_arguments, cut, dumps, repair, storable

OUT_OF_TURNS = (
    "I had to stop before finishing, because I reached my limit of steps for one message. "
    "Anything already done stays done. Write again and I will go on from here."
)
NO_REPLY = "I have no reply to give. Please write again if you need anything else."
CANNOT_HELP = "I cannot help with that."
INCOMPLETE = "Your reply ended before this call was complete, so it was not executed. Propose it again if it is needed."
TOO_MANY = f"A turn may hold at most {limits.CALLS_A_TURN} calls, so this one was not executed. Propose it again later."
TOO_LONG = "The conversation no longer fits in the model's context window. Start a new run."


def ask_model(lease: Lease) -> None:
    run = lease.run
    if run.inbox:
        with lease.step():
            lease.read_inbox()
    if run.turns >= run.setup.max_turns:
        with lease.step():
            _say_instead(lease, OUT_OF_TURNS)
        return

    connections.close_all()
    try:
        reply = provider_for(run.setup.model).complete(run.setup, lease.entries)
    except ModelError as error:
        with lease.step():
            _take_fault(lease, error)
        return
    _take_reply(lease, reply)
    # Calls are stored by the step that admits them, before any of them can run.
    if not (run.calls and reply.stop == Stop.CALLS):
        typed = None if run.calls else _typed_answer(run, reply)
        with lease.step():
            _take_stop(lease, reply, typed)


def _take_fault(lease: Lease, error: ModelError) -> None:
    run = lease.run
    run.failures += 1
    if not isinstance(error, ModelBusy) or run.failures >= limits.MODEL_FAILURES:
        lease.fail(str(error))
        return
    lease.back_off(at_least=min(error.retry_after, limits.RETRY_AFTER_SECONDS))
    run.error = cut(str(error), limits.ERROR_CHARS)


def _typed_answer(run: Run, reply: Reply) -> Json | Invalid | None:
    """Read before the step, because the type's validators are the user's code and must not hold the gate's lock."""
    provider, schema = provider_for(run.setup.model), run.setup.controls["output"]
    if schema is None:
        return None
    agent = registry.agents().get(run.agent)
    try:
        return output.read(repair(provider.text(reply.content)), schema, agent.output if agent else None)
    except Invalid as correction:
        return correction


def _take_reply(lease: Lease, reply: Reply) -> None:
    run = lease.run
    run.turns, run.failures, run.error = run.turns + 1, 0, ""
    run.input_tokens += reply.input_tokens
    run.cached_tokens += reply.cached_tokens
    run.output_tokens += reply.output_tokens
    if reply.read_outside:
        untrusted.note_source(run, untrusted.SERVER_TOOLS)
    lease.append(Speaker.ASSISTANT, storable(reply.content))
    proposed = provider_for(run.setup.model).calls(reply.content)
    run.calls = [_record(run, search.unwrap(run.setup, call), index, reply.stop) for index, call in enumerate(proposed)]


def _take_stop(lease: Lease, reply: Reply, typed: Json | Invalid | None) -> None:
    run = lease.run
    if proposed := run.calls:
        for record in proposed:
            turn_away(run, record, record["problem"])
        close_turn(lease)

    if reply.stop == Stop.FULL:
        lease.fail(TOO_LONG)
    elif reply.stop == Stop.REFUSED:
        _say_instead(lease, CANNOT_HELP)
    elif proposed or reply.stop == Stop.PAUSED:
        return
    elif isinstance(typed, Invalid):
        lease.append(Speaker.CORRECTION, str(typed))
    elif typed is not None:
        _end_with(lease, dumps(typed), typed)
    elif text := repair(provider_for(run.setup.model).text(reply.content)):
        _end_with(lease, f"{text}…" if reply.stop == Stop.CUT else text)
    else:
        _say_instead(lease, NO_REPLY)


def _record(run: Run, call: ProposedCall, index: int, stop: Stop) -> CallRecord:
    record = CallRecord(
        id=storable(call.id), key=str(uuid.uuid4()), tool=repair(call.tool), arguments=storable(call.arguments)
    )
    if stop != Stop.CALLS:
        record["problem"] = INCOMPLETE
    elif index >= limits.CALLS_A_TURN:
        record["problem"] = TOO_MANY
    elif call.problem:
        record["problem"] = storable(call.problem)
    elif search.is_search(run.setup, call):
        answer(record, search.results(run.setup, call.arguments["query"]), is_error=False)
    else:
        # Checked as it came: once stored, a NaN would be an innocent string.
        try:
            check_arguments(call.arguments)
        except Refused as error:
            record["problem"] = f"{storable(str(error))} The call was not executed. Correct it and call again."
    return record


def _say_instead(lease: Lease, notice: str) -> None:
    lease.append(Speaker.NOTICE, notice)
    _end_with(lease, notice)


def _end_with(lease: Lease, reply: str, typed: Json | None = None) -> None:
    run = lease.run
    run.reply, run.output = reply, typed
    with action() as act:
        act.record("run.replied", actor=SYSTEM, content={"reply": reply}, run_id=run.id, customer_key=run.customer_key)
    if run.inbox:
        lease.read_inbox()
    else:
        lease.release(RunStatus.IDLE)
