"""A request's events, told as a timeline."""

from collections.abc import Iterator
from dataclasses import dataclass

from approvals import quorum
from approvals.audit import wording
from approvals.models import Event
from approvals.queries.records import Step
from approvals.states import Status
from approvals.values import dumps

_SAYS_WHY = ("request.submitted", "request.amended", "request.reopened", "request.blocked", "request.tightened")


@dataclass(frozen=True)
class Moment:
    event: Event
    text: str
    tone: str
    lines: list[str]
    quotes: list[tuple[str, str]]
    flags: list[str]


def moment(step: Step) -> Moment:
    body = step.event.signed
    text, tone = wording.describe(
        body["name"], actor=body["actor"]["name"], agent=step.after.agent, answer=body["data"].get("answer", "")
    )
    quotes = [(label, quote) for label, quote in _quotes(step) if quote]
    return Moment(step.event, text, tone, list(_lines(step)), quotes, list(_flags(step)))


def _lines(step: Step) -> Iterator[str]:
    name, data, before, after = step.event.signed["name"], step.event.signed["data"], step.before, step.after
    if name == "request.amended":
        yield from _changes(step)
    if name == "request.submitted" and after.status != Status.PENDING:
        yield "Approved automatically." if after.automatic else "Blocked by policy."
    if name in _SAYS_WHY and after.why != before.why:
        yield from after.why
    if after.status == Status.PENDING and (name in _SAYS_WHY or step.is_decision or name == "request.escalated"):
        yield f"Needed {quorum.describe(after.requirements, after.approvers) or 'nobody else'}."
    if name == "request.resolved":
        yield "It happened." if after.status == Status.SUCCEEDED else "It did not happen."
    if name == "request.late_outcome" and after.late_outcome != before.late_outcome:
        yield f"The tool says that it {after.late_outcome}."
    yield from (data[key] for key in ("refusal", "cause") if key in data)


def _changes(step: Step) -> Iterator[str]:
    before, after = step.before, step.after
    if before.amount != after.amount:
        yield f"{before.amount or 'No amount'} to {after.amount or 'no amount'}."
    for name, value in after.arguments.items():
        if value != before.arguments.get(name):
            yield f"{name}: {dumps(before.arguments.get(name))} to {dumps(value)}"


def _quotes(step: Step) -> Iterator[tuple[str, str]]:
    content = step.event.personal
    changed = content.get("set", {})
    yield "Reason", content.get("reason", "")
    yield "Internal note", content.get("note", "")
    if step.event.signed["name"] != "request.resolved":
        yield "The tool returned", content.get("result") or changed.get("result", "")
    if not step.is_decision:
        yield "The agent was told", changed.get("message", "")
    if step.event.signed["name"] == "request.customer_wrote" and step.after.later:
        yield "Customer wrote", step.after.later[-1]["text"]


def _flags(step: Step) -> Iterator[str]:
    body, after = step.event.signed, step.after
    if body["data"].get("decision", {}).get("new_authority"):
        yield f"New authority: {body['actor']['name']} got their roles or groups after this request was made."
    if after.late_outcome != step.before.late_outcome:
        if after.late_outcome == after.status:
            yield "Late outcome: the tool reported only after the outcome had become unknown."
        else:
            yield f"Late outcome: the tool {after.late_outcome}, which contradicts what {after.resolved_by} recorded."
