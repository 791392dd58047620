"""Read back from a run what its model did."""

import json
from collections.abc import Sequence
from itertools import takewhile
from uuid import UUID

from agent import search
from agent.evals.scoring import Made, Trace
from agent.models import Entry, Run, Speaker
from agent.transcript import CallStep, Message, Step, transcript
from approvals import replies
from approvals.models import Event, Request
from approvals.states import Status


def first_call(run: Run, entries: Sequence[Entry]) -> Made | None:
    """Since the customer's last message. A search for tools is only the way to one."""
    latest = takewhile(lambda step: not _said_by(Speaker.CUSTOMER, step), reversed(transcript(run, entries, {})))
    calls = [step for step in latest if isinstance(step, CallStep) and not _is_search(run, step)]
    return Made(calls[-1].tool, calls[-1].arguments) if calls else None


def read_run(run_id: UUID, *, into: Trace) -> None:
    run = Run.objects.select_related("setup").get(id=run_id)
    entries = list(run.entries.order_by("position"))
    requests = list(Request.objects.filter(run_id=run_id).order_by("seq"))
    steps = transcript(run, entries, {str(request.id): request for request in requests})
    refusals = Event.objects.filter(run_id=run_id, name="call.refused").values_list("content", flat=True)
    errors = {json.loads(content)["error"] for content in refusals} | {replies.REPEATED}

    into.first = first_call(run, entries)
    into.calls = [
        Made(step.tool, step.arguments, step.result if step.result in errors and step.result else "")
        for step in steps
        if isinstance(step, CallStep)
    ]
    into.executed = [Made(done.tool, done.arguments) for done in requests if done.status == Status.SUCCEEDED]
    into.problems += [
        f"It tried again after a decline: {call}." for call in into.calls if call.error == replies.REPEATED
    ]
    if isinstance(last := steps[-1], Message) and last.speaker == Speaker.NOTICE:
        into.problems.append(f"It gave no reply of its own, so the customer was told: {last.text}")
    elif isinstance(last, Message) and last.speaker == Speaker.ASSISTANT:
        into.reply = last.text if run.output is None else run.reply


def _said_by(speaker: Speaker, step: Step) -> bool:
    return isinstance(step, Message) and step.speaker == speaker


def _is_search(run: Run, step: CallStep) -> bool:
    return step.tool == search.SEARCH.name and step.tool not in run.setup.tool_names
