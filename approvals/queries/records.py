"""A request's record, rebuilt from its signed events, and how the tables differ from it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from django.db.models import Field, QuerySet

from approvals.actors import Actor, Role
from approvals.errors import NotFound
from approvals.models import Decision, Event, PolicyVersion, Request
from approvals.queries.authenticity import Checked, check
from approvals.values import Json

BATCH = 200
_COLUMNS = {field.attname: field for field in Request._meta.get_fields() if isinstance(field, Field)}
_ANSWER = ("answer", "revision", "amended", "new_authority", "viewed_ms")


class Step(NamedTuple):
    event: Event
    before: Request
    after: Request

    @property
    def is_decision(self) -> bool:
        return "decision" in self.event.signed["data"]


@dataclass(frozen=True)
class Trail:
    id: UUID
    steps: list[Step]
    """Only what is signed. Empty if the event that submitted the request is forged or gone."""
    problems: list[str]
    erased: bool

    @property
    def latest(self) -> Request:
        return self.steps[-1].after

    @property
    def decisions(self) -> list[Step]:
        return [step for step in self.steps if step.is_decision]


class Frozen(NamedTuple):
    seen: Request
    decision: Step | None
    """The decision that `seen` was frozen at, if a person made any."""
    publication: Event | None
    """Of the policy that it was judged under."""


def get_trail(*, actor: Actor, request_id: UUID) -> Trail:
    actor.require(Role.AUDITOR)
    if not (found := _trails([request_id])):
        raise NotFound("There is no such request.")
    return found[0]


def freeze(trail: Trail, *, decision_seq: int | None = None) -> Frozen:
    """At the named decision, or else at the last one."""
    if decisions := [step for step in trail.decisions if decision_seq in (None, step.event.seq)]:
        decision, seen = decisions[-1], decisions[-1].before
    elif decision_seq is not None:
        raise NotFound("This request has no such decision.")
    else:
        decision, seen = None, trail.steps[0 if trail.latest.automatic else -1].after
    return Frozen(seen, decision, _publication(seen.policy_version))


def differing(*, actor: Actor, requests: Iterable[Request]) -> dict[UUID, Trail]:
    """Those of a page's rows that the log does not bear out."""
    actor.require(Role.AUDITOR)
    return {trail.id: trail for trail in _trails([request.id for request in requests]) if trail.problems}


def stream_steps(rows: QuerySet[Request]) -> Iterator[Trail]:
    """The steps of each request, oldest request first, in short queries and constant memory."""
    keys = rows.order_by("seq").values_list("id", "seq")
    after = 0
    while batch := dict(keys.filter(seq__gt=after)[:BATCH]):
        yield from _trails(batch)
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


def _trails(ids: Collection[UUID]) -> list[Trail]:
    log = Event.objects.filter(request_id__in=ids).order_by("seq")
    read = list(log)
    marks = [(event.seq, event.salt) for event in read]
    events, decisions = defaultdict(list), defaultdict(list)
    rows = Request.objects.in_bulk(ids)
    for decision in Decision.objects.filter(request_id__in=ids).order_by("seq").values():
        decisions[decision["request_id"]].append(dict(decision))
    for checked in check(read):
        events[checked.event.request_id].append(checked)
    trails = [_trail(key, events[key], rows.get(key), decisions[key]) for key in ids if key in rows or key in events]
    # An action that commits between these queries is no tampering.
    if any(trail.problems for trail in trails) and list(log.values_list("seq", "salt")) != marks:
        return _trails(ids)
    return trails


def _trail(request_id: UUID, events: list[Checked], row: Request | None, decisions: list[Json]) -> Trail:
    problems = [checked.problem for checked in events if checked.problem]
    own = [each.event for each in events if each.is_signed and each.event.signed["request"] == str(request_id)]
    if not own or own[0].signed["name"] != "request.submitted":
        return Trail(request_id, [], [*problems, "The log has no signed event that submits this request."], False)
    steps = list(fold(own))
    problems += _row_problems(row, steps[-1].after)
    if decisions != [_decision(step.event) for step in steps if step.is_decision]:
        problems.append("The table of decisions differs from the signed events.")
    return Trail(request_id, steps, problems, any(checked.erased for checked in events))


def _row_problems(row: Request | None, signed: Request) -> Iterator[str]:
    if row is None:
        yield "The request is missing from the table of requests."
        return
    names = [name for name in _COLUMNS if getattr(row, name) != getattr(signed, name)]
    if names:
        yield f"The table of requests differs from the signed events in {', '.join(names)}."
    if names == ["amount_minor"] and row.amount_minor is not None and row.amount_minor >= 0 and signed.amount:
        yield f"The table says {row.amount}, but {signed.amount} was signed."


def _decision(event: Event) -> Json:
    answer = {name: event.signed["data"]["decision"][name] for name in _ANSWER}
    user = event.signed["actor"]["user"]
    return answer | {"seq": event.seq, "request_id": event.request_id, "user_id": user, "created_at": event.time}


def _publication(version: int) -> Event | None:
    published = PolicyVersion.objects.filter(number=version).values("created_at")
    for checked in check(list(Event.objects.filter(name="policy.published", time__in=published))):
        if not checked.problem and checked.event.signed["data"]["version"] == version:
            return checked.event
    return None
