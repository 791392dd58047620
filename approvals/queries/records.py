"""A request's record, rebuilt from its signed events rather than read from its row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from django.db.models import Field, QuerySet

from approvals.actors import Actor
from approvals.errors import Conflict, NotFound
from approvals.models import Event, PolicyVersion, Request
from approvals.queries.events import events_of

BATCH = 200
_COLUMNS = {field.attname: field for field in Request._meta.get_fields() if isinstance(field, Field)}


class Step(NamedTuple):
    event: Event
    before: Request
    after: Request

    @property
    def is_decision(self) -> bool:
        return "decision" in self.event.signed["data"]


@dataclass(frozen=True)
class Record:
    steps: list[Step]
    decision: Step | None
    """The decision that `seen` was frozen at, if a person made any."""
    seen: Request
    policy: PolicyVersion | None

    @property
    def latest(self) -> Request:
        return self.steps[-1].after

    @property
    def decisions(self) -> list[Step]:
        return [step for step in self.steps if step.is_decision]


def get_record(*, actor: Actor, request_id: UUID, decision_seq: int | None = None) -> Record:
    """Frozen at the named decision, or else at the last one."""
    steps = list(fold(events_of(actor=actor, request_id=request_id)))
    if not steps:
        raise NotFound("There is no such request.")
    decisions = [step for step in steps if step.is_decision and decision_seq in (None, step.event.seq)]
    if decisions:
        decision, seen = decisions[-1], decisions[-1].before
    elif decision_seq is not None:
        raise NotFound("This request has no such decision.")
    else:
        decision, seen = None, steps[0 if steps[-1].after.automatic else -1].after
    return Record(steps, decision, seen, PolicyVersion.objects.filter(number=seen.policy_version).first())


def stream_steps(rows: QuerySet[Request]) -> Iterator[list[Step]]:
    """The steps of each request, oldest request first, in short queries and constant memory."""
    keys = rows.order_by("seq").values_list("id", "seq")
    after = 0
    while batch := dict(keys.filter(seq__gt=after)[:BATCH]):
        events = defaultdict(list)
        for event in Event.objects.filter(request_id__in=batch).order_by("seq"):
            events[event.request_id].append(event)
        for request_id in batch:
            if request_id not in events:
                raise Conflict(f"Request {request_id} has no events in the audit log. Run `okayed audit verify`.")
            yield list(fold(events[request_id]))
        after = max(batch.values())


def fold(events: Iterable[Event]) -> Iterator[Step]:
    """The request on either side of each of its events."""
    before = Request()
    for event in events:
        after = copy(before)
        for name, value in (event.signed["data"].get("set", {}) | event.personal.get("set", {})).items():
            setattr(after, name, _COLUMNS[name].to_python(value))
        yield Step(event, before, after)
        before = after
