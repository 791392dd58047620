"""Compares the tables with the log. Run it in the snapshot in which the events were verified, since it trusts them."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from approvals.actors import Actor, Role
from approvals.audit.entries import first_difference
from approvals.audit.findings import Tampered
from approvals.audit.rebuilding import Rebuilt
from approvals.models import Decision, Event, Gate, Hold, PolicyVersion, Request, User
from approvals.models.fields import written
from approvals.values import Json

WINDOW = 1000
"""Requests are compared by the stretch of the log in which they were submitted, so that memory stays flat."""

_SUBMITTED = "request.submitted"
_DEFAULTS = {field.attname: field.get_default() for field in written(Request)}
_ERASED = Request.erased_columns()


def reconcile(*, actor: Actor, through: int, advance: Callable[[int], object]) -> None:
    actor.require(Role.AUDITOR)
    for after in range(0, through, WINDOW):
        last = min(after + WINDOW, through)
        _compare_requests(after + 1, last)
        advance(last - after)
    if stray := Request.objects.exclude(seq__range=(1, through)).values_list("id", flat=True).first():
        raise Tampered(None, f"Request {stray} has a row that no event submitted")
    parent = Request.objects.filter(id=OuterRef("request_id"))
    for model in (Decision, Hold):
        if orphan := model.objects.filter(~Exists(parent)).values_list("pk", flat=True).first():
            raise Tampered(None, f"{model.__name__} {orphan} has a row that no event made")
    _compare_gate()


def _compare_requests(first: int, last: int) -> None:
    stretch = Event.objects.filter(seq__range=(first, last)).order_by("seq").values_list("seq", "name", "request_id")
    rebuilt: dict[Any, Rebuilt] = {
        key: Rebuilt(seq, _DEFAULTS, _ERASED) for seq, name, key in stretch if name == _SUBMITTED
    }
    events = Event.objects.filter(request_id__in=rebuilt).order_by("request_id", "seq")
    for key, body, content in events.values_list("request_id", "body", "content"):
        rebuilt[key].apply(json.loads(body), content)

    rows = {row["id"]: row for row in Request.objects.filter(seq__range=(first, last)).values()}
    # A subquery, where a join would drop a decision whose person is gone.
    name = Subquery(User.objects.filter(pk=OuterRef("user_id")).values("username"))
    decisions = _by_request(Decision.objects.annotate(decider=name), rebuilt)
    holds = _by_request(Hold.objects.all(), rebuilt)
    for key, request in rebuilt.items():
        if (row := rows.pop(key, None)) is None:
            raise Tampered(request.seq, f"submitted request {key}, whose row is missing")
        if column := first_difference(request.row, row):
            raise Tampered(request.set_by(column), f"disagrees with the row of request {key} in “{column}”")
        _compare_children("decision", request, list(request.decisions.items()), decisions[key])
        _compare_children("hold", request, request.holds, holds[key])
    if rows:
        raise Tampered(None, f"Request {next(iter(rows))} has a row that no event submitted")


def _by_request(table: QuerySet[Any], requests: Mapping[Any, Rebuilt]) -> dict[Any, list[Mapping[str, Any]]]:
    found: dict[Any, list[Mapping[str, Any]]] = defaultdict(list)
    for row in table.filter(request_id__in=requests).order_by("pk").values():
        found[row["request_id"]].append(row)
    return found


def _compare_children(kind: str, request: Rebuilt, made: list[tuple[int, Json]], rows: list[Mapping[str, Any]]) -> None:
    """Both lists are in the order in which they were made."""
    for (seq, expected), row in zip(made, rows, strict=False):
        if column := first_difference(expected, row):
            raise Tampered(seq, f"disagrees with the row of its {kind} in “{column}”")
    if len(made) > len(rows):
        raise Tampered(made[len(rows)][0], f"made a {kind} whose row is missing")
    if len(rows) > len(made):
        raise Tampered(request.seq, f"submitted a request that has a {kind} which no event made")


def _compare_gate() -> None:
    gate: Json = {"policy_version": 0, "policy_digest": "", "review_everything": False, "halted": False}
    set_by: dict[str, int] = {}
    events = Event.objects.filter(name__in=("policy.published", "switch.on", "switch.off"))
    for seq in sorted(events.values_list("seq", flat=True)):
        body = Event.objects.get(seq=seq).signed
        if body["name"] == "policy.published":
            changed = _compare_policy(body)
        else:
            changed = {body["data"]["switch"]: body["name"] == "switch.on"}
        gate |= changed
        set_by |= dict.fromkeys(changed, seq)
    if stray := PolicyVersion.objects.exclude(number__range=(1, gate["policy_version"])).first():
        raise Tampered(None, f"{stray} has a row that no event published")
    if (row := Gate.objects.values().first()) and (column := first_difference(gate, row)):
        if column in set_by:
            raise Tampered(set_by[column], f"disagrees with the gate's “{column}”")
        raise Tampered(None, f"The gate's “{column}” was changed with no event")


def _compare_policy(body: Json) -> Json:
    """Returns what the gate holds while this version is in force."""
    data, number = body["data"], body["data"]["version"]
    if (row := PolicyVersion.objects.filter(number=number).values().first()) is None:
        raise Tampered(body["seq"], f"published policy version {number}, whose row is missing")
    signed = {"author": body["actor"]["name"], "reason": data["reason"], "created_at": body["time"]}
    if column := "document" if json.loads(row["document"]) != data["policy"] else first_difference(signed, row):
        raise Tampered(body["seq"], f"disagrees with the row of policy version {number} in “{column}”")
    return {"policy_version": number, "policy_digest": hashlib.sha256(row["document"].encode()).hexdigest()}
