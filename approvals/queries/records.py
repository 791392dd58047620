"""A request's record, rebuilt from its signed events, and how the tables differ from it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from django.db.models import DateTimeField, QuerySet, UUIDField

from approvals.actors import Actor, Role
from approvals.audit.entries import first_difference
from approvals.audit.rebuilding import decision_of
from approvals.errors import NotFound
from approvals.models import Event, PolicyVersion, Request
from approvals.models.rows import rows
from approvals.queries.authenticity import Checked, check
from approvals.queries.listing import Listed, decisions_on
from approvals.values import Json

BATCH = 200
_PARSERS = {
    field.attname: field.to_python
    for field in Request._meta.concrete_fields
    if isinstance(field, DateTimeField | UUIDField)
}


class Step(NamedTuple):
    event: Event
    before: Request
    after: Request

    @property
    def is_decision(self) -> bool:
        return bool(decision_of(self.event.signed))


@dataclass(frozen=True)
class Trail:
    id: UUID
    events: list[Event]
    """Only what is signed. Empty if the event that submitted the request is forged or gone."""
    problems: list[str]
    erased: bool

    @cached_property
    def steps(self) -> list[Step]:
        return list(_fold(self.events))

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


def differing(*, actor: Actor, shown: Iterable[Listed]) -> dict[UUID, Trail]:
    """Those of a page's rows that the log does not bear out."""
    actor.require(Role.AUDITOR)
    return {trail.id: trail for trail in _trails([row.request.id for row in shown]) if trail.problems}


def stream_steps(requests: QuerySet[Request]) -> Iterator[Trail]:
    """The steps of each request, oldest request first, in short queries and constant memory."""
    keys = requests.order_by("seq").values_list("id", "seq")
    rest = keys
    while batch := dict(rest[:BATCH]):
        yield from _trails(batch)
        rest = keys.filter(seq__gt=max(batch.values()))


def _fold(events: Iterable[Event]) -> Iterator[Step]:
    """The request on either side of each of its events."""
    before = rows(Request).new()
    for event in events:
        after = rows(Request).altered(before, _set_by([event]))
        yield Step(event, before, after)
        before = after


def _set_by(events: Iterable[Event]) -> Json:
    columns: Json = {}
    for event in events:
        columns.update(event.signed["data"].get("set", ()))
        columns.update(event.personal.get("set", ()))
    return columns | {name: parse(columns[name]) for name, parse in _PARSERS.items() if name in columns}


def _trails(ids: Collection[UUID]) -> list[Trail]:
    keys = list(ids)
    read = rows(Event).select(request_id=keys, order_by="seq")
    table, decisions, events = _readable(keys), decisions_on(keys), defaultdict(list)
    for checked in check(read):
        events[checked.event.request_id].append(checked)
    found = [_trail(key, events[key], table.get(key), decisions[key]) for key in keys if key in table or key in events]
    # An action that commits between these queries is no tampering.
    if any(trail.problems for trail in found):
        marks = Event.objects.filter(request_id__in=keys).order_by("seq").values_list("seq", "salt")
        if list(marks) != [(event.seq, event.salt) for event in read]:
            return _trails(keys)
    return found


def _readable(ids: list[UUID]) -> dict[UUID, Request]:
    """A row that was edited into nonsense is left out, so that it is reported and the others are still checked."""
    try:
        return {row.id: row for row in rows(Request).select(id=ids)}
    except ValueError:
        return {key: row for each in ids for key, row in _readable([each]).items()} if len(ids) > 1 else {}


def _trail(request_id: UUID, events: list[Checked], row: Request | None, decisions: list[Json]) -> Trail:
    problems, spelling = [checked.problem for checked in events if checked.problem], str(request_id)
    own = [each.event for each in events if each.is_signed and each.event.signed["request"] == spelling]
    if not own or own[0].signed["name"] != "request.submitted":
        return Trail(request_id, [], [*problems, "The log has no signed event that submits this request."], False)
    problems += _row_problems(row, rows(Request).new(**_set_by(own)))
    made = [decision for event in own if (decision := decision_of(event.signed))]
    if len(made) != len(decisions) or any(map(first_difference, made, decisions)):
        problems.append("The table of decisions, or a decider’s name, differs from the signed events.")
    return Trail(request_id, own, problems, any(checked.erased for checked in events))


def _row_problems(row: Request | None, signed: Request) -> Iterator[str]:
    if row is None:
        yield "The request is missing from the table of requests, or cannot be read there."
        return
    stored, due = vars(row), vars(signed)
    names = [name for name in rows(Request).names if stored[name] != due[name]]
    if names:
        yield f"The table of requests differs from the signed events in {', '.join(names)}."
    if names == ["amount_minor"] and row.amount_minor is not None and row.amount_minor >= 0 and signed.amount:
        yield f"The table says {row.amount}, but {signed.amount} was signed."


def _publication(version: int) -> Event | None:
    published = PolicyVersion.objects.filter(number=version).values("created_at")
    for checked in check(list(Event.objects.filter(name="policy.published", time__in=published))):
        if not checked.problem and checked.event.signed["data"]["version"] == version:
            return checked.event
    return None
