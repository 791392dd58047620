"""Events, told one to a row."""

from collections.abc import Iterator
from dataclasses import dataclass

from approvals.audit import wording
from approvals.audit.entries import ERASURE
from approvals.queries.authenticity import Checked
from approvals.values import Json, cut, dumps

DETAIL_CHARS = 300
# Told by the request's record or the policy's versions, or of use only to a program.
_UNTOLD = {
    *("set", "decision", "policy", "policy_version", "answer", "arguments"),
    *("user", "key", "setup", "countersignature"),
}


@dataclass(frozen=True)
class EventRow:
    checked: Checked
    text: str
    tone: str
    details: list[tuple[str, str]]


def event_row(checked: Checked) -> EventRow:
    if not checked.is_signed:
        return EventRow(checked, "Not shown, because it cannot be trusted", "danger", [])
    body = checked.event.signed
    data, name = body["data"], body["actor"]["name"]
    text, tone = wording.describe(
        body["name"], actor=name, agent=data.get("set", {}).get("agent", ""), answer=data.get("answer", "")
    )
    told = data | ({} if body["request"] else checked.event.personal) | _changes(data)
    if body["name"].startswith("signin."):
        del told["name"]
    if body["name"] == ERASURE:
        told["events"] = len(data["events"])
    return EventRow(checked, text, tone, list(_details(told)))


def _changes(data: Json) -> Json:
    """Before and after, as one line for each thing that changed."""
    before, after = data.get("before"), data.get("after")
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return {}
    changed = {name: value for name, value in after.items() if value != before.get(name)}
    lines = {name: f"was {_words(before.get(name))}, now {_words(value)}" for name, value in changed.items()}
    return {"before": None, "after": None} | lines


def _details(values: Json) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if name == "filters":
            yield from _details(value)
        elif value and name not in _UNTOLD:
            yield name.replace("_", " ").capitalize(), cut(_words(value), DETAIL_CHARS)


def _words(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case list():
            return ", ".join(map(_words, value)) or "none"
        case dict():
            return dumps(value)
    return str(value)
