"""Every tool that the gate knows of, with its policy and its totals. Nothing here reads a call's content."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.db import connection
from django.db.models import Count, Q
from django.utils import timezone

from approvals.actors import Actor, Role
from approvals.calls import ToolListing
from approvals.errors import NotFound
from approvals.models import Event, Gate, PolicyVersion, Request, User
from approvals.policy.document import Rule, ToolPolicy
from approvals.queries.gate import policy_of
from approvals.runner import runner

WEEK = timedelta(days=7)

# One index probe for each name, where DISTINCT would read every request ever made.
_REQUESTED_NAMES = """
    WITH RECURSIVE names (tool) AS (
        SELECT MIN(tool) FROM approvals_request
        UNION ALL
        SELECT (SELECT MIN(tool) FROM approvals_request WHERE tool > names.tool) FROM names WHERE tool IS NOT NULL
    )
    SELECT tool FROM names WHERE tool IS NOT NULL
"""


class Change(NamedTuple):
    author: str
    at: datetime


@dataclass(frozen=True, kw_only=True)
class ToolSummary:
    name: str
    listing: ToolListing | None
    """None unless the tool is defined in code here."""
    policy: ToolPolicy
    last_change: Change | None
    """None if nobody has set the tool."""
    calls: int
    """That met policy in the last week."""
    automatic: int

    @property
    def read_only(self) -> bool:
        return self.listing is not None and self.listing.spec.read_only

    @property
    def allow_rules(self) -> list[Rule]:
        return [rule for rule in self.policy.rules if rule.enabled and rule.then == "allow"]

    @property
    def percent_automatic(self) -> int:
        """0 and 100 only when they are exact."""
        percent = round(100 * self.automatic / self.calls) if self.calls else 0
        return min(max(percent, 1), 99) if 0 < self.automatic < self.calls else percent


def list_tools(*, actor: Actor, gate: Gate) -> list[ToolSummary]:
    """Under the gate's version of the policy. Tools that nobody has set come first, side effects before reads."""
    actor.require(Role.ADMIN)
    policy, listings = policy_of(gate), runner().tools()
    names = {*listings, *policy.tools, *requested_names()}
    calls, automatic = _volumes(names, since=timezone.now() - WEEK)
    changes = _last_changes(gate.policy_version, gate.policy_digest)
    tools = [
        ToolSummary(
            name=name,
            listing=listings.get(name),
            policy=policy.of(listings[name].spec if name in listings else policy.describe(name)),
            last_change=changes.get(name),
            calls=calls[name],
            automatic=automatic[name],
        )
        for name in names
    ]
    return sorted(tools, key=lambda tool: (tool.last_change is not None, tool.read_only, tool.name))


def get_tool(*, actor: Actor, gate: Gate, name: str) -> ToolSummary:
    for tool in list_tools(actor=actor, gate=gate):
        if tool.name == name:
            return tool
    raise NotFound("There is no such tool.")


def reviewer_groups(*, actor: Actor) -> list[tuple[str, int]]:
    """Each group that has an active reviewer, with how many it has."""
    actor.require(Role.ADMIN)
    people = User.objects.filter(is_active=True).values_list("roles", "groups")
    return sorted(Counter(group for roles, groups in people if Role.REVIEWER in roles for group in groups).items())


def switches_on() -> dict[str, object]:
    """Everyone who is signed in may know."""
    return dict(Gate.objects.filter(id=1).values("halted", "review_everything").first() or {})


def requested_names() -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(_REQUESTED_NAMES)
        return [name for (name,) in cursor.fetchall()]


def _volumes(names: Collection[str], *, since: datetime) -> tuple[Counter[str], Counter[str]]:
    """All calls and automatic calls, by tool. An allowed read leaves an event and no request."""
    reads = Event.objects.filter(name="call.allowed", time__gte=since).values_list("tool").annotate(calls=Count("*"))
    automatic = Counter(dict(reads))
    calls = automatic.copy()
    requests = Request.objects.filter(tool__in=names, created_at__gte=since).values_list("tool")
    for name, total, unattended in requests.annotate(total=Count("*"), unattended=Count("tool", Q(automatic=True))):
        calls[name] += total
        automatic[name] += unattended
    return calls, automatic


@lru_cache(maxsize=1)
def _last_changes(number: int, digest: str) -> dict[str, Change]:
    """For each tool of this version, who made it what it is. Read once for a version, which the digest identifies."""
    changes: dict[str, Change] = {}
    unchanged = None
    for version in PolicyVersion.objects.filter(number__lte=number).order_by("-number").iterator(chunk_size=50):
        tools = json.loads(version.document).get("tools", {})
        unchanged = tools if unchanged is None else {n: tool for n, tool in unchanged.items() if tools.get(n) == tool}
        if not unchanged:
            break
        changes |= dict.fromkeys(unchanged, Change(version.author, version.created_at))
    return changes
