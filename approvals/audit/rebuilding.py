"""What a request's rows must hold, according to its events."""

import json
from collections.abc import Mapping

from approvals.states import Status
from approvals.values import Json

_HOLD_KINDS = {"request.declined": "declined", "request.returned": "returned", "request.amended": "amended"}


def decision_of(body: Json) -> Json:
    """What the row of an event's decision must hold, with the name of its `decider`. Empty if it made none."""
    if not (answer := body["data"].get("decision")):
        return {}
    who = {"user_id": body["actor"]["user"], "decider": body["actor"]["name"]}
    return {**answer, **who, "seq": body["seq"], "request_id": body["request"], "created_at": body["time"]}


class Rebuilt:
    """One request's row, decisions and holds. Times are as the events spell them."""

    def __init__(self, seq: int, defaults: Mapping[str, object], erased: Mapping[str, object]) -> None:
        self.seq = seq
        self.row: Json = dict(defaults)
        self.decisions: dict[int, Json] = {}
        self.holds: list[tuple[int, Json]] = []
        self._erased = erased
        self._changes: list[tuple[int, Json]] = []

    def apply(self, body: Json, content: str) -> None:
        seq, data = body["seq"], body["data"]
        changed = data.get("set", {})
        if content:
            changed |= json.loads(content).get("set", {})
        elif body["content"]:
            changed |= self._erased
        self.row |= changed
        self._changes.append((seq, changed))

        if decision := decision_of(body):
            self.decisions[seq] = decision
        if kind := _HOLD_KINDS.get(body["name"]):
            self._hold(body, kind)
        elif body["name"] == "request.resolved" and self.row["status"] == Status.FAILED:
            self._hold(body, "did_not_happen")
        elif body["name"] == "hold.lifted":
            for _, hold in self.holds:
                hold["lifted_at"] = hold["lifted_at"] or body["time"]

    def set_by(self, column: str) -> int:
        return next((seq for seq, changed in reversed(self._changes) if column in changed), self.seq)

    def _hold(self, body: Json, kind: str) -> None:
        """On the call as it stands and as it was proposed, like `set_hold`."""
        wide, (_, proposed) = kind != "returned", self._changes[0]
        for target, subject in {call["target_key"]: call["subject_key"] for call in (self.row, proposed)}.items():
            hold = {
                "kind": kind,
                "conversation_key": self.row["conversation_key"],
                "subject_key": subject if wide else "",
                "customer_key": self.row["customer_key"] if wide else "",
                "target_key": target,
                "created_at": body["time"],
                "lifted_at": None,
            }
            self.holds.append((body["seq"], hold))
