"""Traces each execution to enough approvals or to a rule, from signed bodies alone. Remembers only open requests."""

from dataclasses import dataclass, field

from approvals import quorum, states
from approvals.audit.findings import Tampered
from approvals.quorum import Approver
from approvals.states import Status
from approvals.values import Json


@dataclass(slots=True)
class _Open:
    values: Json
    allowed: bool
    approvals: list[Approver] = field(default_factory=list)


class Executions:
    def __init__(self) -> None:
        self._open: dict[str, _Open] = {}
        self._tools: Json = {}

    def follow(self, body: Json) -> None:
        name, data = body["name"], body["data"]
        if name == "policy.published":
            self._tools = data["policy"].get("tools", {})
        if not body["request"]:
            return
        changed = data.get("set", {})
        if name == "request.submitted":
            allowed = changed.get("automatic", False) and self._allows(body["tool"], changed["rules"])
            self._open[body["request"]] = _Open({"revision": 1, "approvers": [], "requirements": []}, allowed)
        request = self._open.get(body["request"])
        if (name == "request.claimed" or changed.get("status") == Status.EXECUTING) and not _may_execute(request):
            raise Tampered(body["seq"], "begins an execution that neither enough approvals nor a rule allowed")
        if request is None:
            return
        request.values |= changed
        if request.values["status"] not in states.OPEN:
            del self._open[body["request"]]
        elif name != "request.submitted":
            _count_approvals(request, changed, body)

    def _allows(self, tool: str, rules: list[str]) -> bool:
        policy = self._tools.get(tool, {})
        if not rules:
            return bool(policy.get("default") == "allow")
        allowing = (rule for rule in policy.get("rules", ()) if rule["then"] == "allow" and rule.get("enabled", True))
        return {rule["name"] for rule in allowing}.issuperset(rules)


def _count_approvals(request: _Open, changed: Json, body: Json) -> None:
    """Only a person's own decision event counts: never the request's list of approvers."""
    if "arguments_seq" in changed:
        request.allowed, request.approvals = False, []
    elif "revision" in changed:
        # When the same call goes back for more approvals, the event says which of the earlier ones stand.
        standing = {approver["user"] for approver in request.values["approvers"]}
        request.allowed, request.approvals = False, [one for one in request.approvals if one["user"] in standing]
    decision, actor = body["data"].get("decision"), body["actor"]
    if decision and (decision["answer"], decision["revision"]) == ("approve", request.values["revision"]):
        request.approvals.append(Approver(user=actor["user"], name=actor["name"], groups=actor["groups"]))


def _may_execute(request: _Open | None) -> bool:
    if request is None or request.values["status"] != Status.APPROVED:
        return False
    requirements = request.values["requirements"] or [quorum.any_reviewer()]
    return request.allowed or not quorum.unmet(requirements, request.approvals)
