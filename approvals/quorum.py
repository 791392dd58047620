"""Whose approvals a request needs, and whether it has them."""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from typing import TypedDict


class Requirement(TypedDict):
    rule: str
    """Empty for the one approval that is needed when no rule names any."""
    approvals: int
    groups: list[str]
    """Members of any of these qualify. Empty means any reviewer."""
    escalate_to: str | None
    escalate_minutes: int | None


class Approver(TypedDict):
    user: int
    name: str
    groups: list[str]


def any_reviewer() -> Requirement:
    return Requirement(rule="", approvals=1, groups=[], escalate_to=None, escalate_minutes=None)


def qualifies(groups: Collection[str], requirement: Requirement) -> bool:
    return not requirement["groups"] or any(group in groups for group in requirement["groups"])


def missing(requirement: Requirement, approvers: Sequence[Approver]) -> int:
    given = {approver["user"] for approver in approvers if qualifies(approver["groups"], requirement)}
    return max(0, requirement["approvals"] - len(given))


def unmet(requirements: Iterable[Requirement], approvers: Sequence[Approver]) -> list[Requirement]:
    return [requirement for requirement in requirements if missing(requirement, approvers)]


def audience(requirements: Sequence[Requirement]) -> list[str]:
    """The groups that may decide. Empty means any reviewer."""
    if not all(requirement["groups"] for requirement in requirements):
        return []
    return sorted({group for requirement in requirements for group in requirement["groups"]})


def tighten(current: Sequence[Requirement], fresh: Sequence[Requirement]) -> list[Requirement]:
    """Add what policy asks now to what it asked before, so that a looser policy releases nothing."""
    added = [new for new in fresh if new["rule"] and not any(_covers(old, new) for old in current)]
    if not added:
        return list(current or fresh)
    # Any named rule needs at least one reviewer, so it takes the place of the default.
    return [old for old in current if old["rule"]] + added


def beyond(current: Sequence[Requirement], fresh: Sequence[Requirement]) -> list[Requirement]:
    """What a request was asked under an earlier policy that would not be asked today."""
    return [old for old in current if old["rule"] and not any(_covers(new, old) for new in fresh)]


def escalate(requirements: Iterable[Requirement], *, waited: timedelta) -> list[Requirement]:
    def widened(requirement: Requirement) -> Requirement:
        minutes, group = requirement["escalate_minutes"], requirement["escalate_to"]
        if not minutes or not group or timedelta(minutes=minutes) > waited:
            return requirement
        return requirement | {"groups": [*requirement["groups"], group], "escalate_to": None, "escalate_minutes": None}

    return [widened(requirement) for requirement in requirements]


def _covers(old: Requirement, new: Requirement) -> bool:
    # The first group is the rule's own; any other came by escalation.
    return (old["rule"], old["groups"][:1]) == (new["rule"], new["groups"][:1]) and old["approvals"] >= new["approvals"]


def describe(requirements: Iterable[Requirement], approvers: Sequence[Approver]) -> str:
    """Who is still needed: "2 people from finance and 1 reviewer"."""
    parts = []
    for requirement in unmet(requirements, approvers):
        count = missing(requirement, approvers)
        if requirement["groups"]:
            parts.append(f"{count} {'person' if count == 1 else 'people'} from {' or '.join(requirement['groups'])}")
        else:
            parts.append(f"{count} reviewer{'' if count == 1 else 's'}")
    return " and ".join(dict.fromkeys(parts))
