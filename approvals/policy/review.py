"""Whether a well-formed policy makes sense for the tools and the people that exist."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from approvals.calls import ToolListing
from approvals.money import Money
from approvals.policy.document import Policy, Rule, ToolPolicy
from approvals.policy.problems import Place, Problem, suggest
from approvals.policy.references import unknown_names


@dataclass(frozen=True)
class Review:
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def errors_in(name: str, tool: ToolPolicy, listing: ToolListing | None) -> list[Problem]:
    """A rule that is turned off is not checked, so turning it off is always a way out."""
    errors = [
        Problem(("tools", name, key), f"This tool is defined in code, which sets its {key}. Leave it out here.")
        for key in ("subject", "amount", "editable")
        if listing and getattr(tool, key)
    ]
    for place, rule in _enabled_rules(name, tool):
        if rule.when:
            unknown = unknown_names(rule.when, arguments=listing.arguments if listing else None)
            errors += [Problem((*place, "when"), message) for message in unknown]
        if _money(tool, listing) is None:
            remedy = "Declare one in its code." if listing else "No code here defines it, so name its amount argument."
            errors += [Problem((*place, key), f"This tool has no amount to compare. {remedy}") for key in rule.limits]
    return errors


def review(
    policy: Policy, *, listings: Mapping[str, ToolListing], requested: Collection[str], reviewers: Sequence[set[str]]
) -> Review:
    """`reviewers` holds the groups of each active reviewer."""
    found = Review()
    for name, tool in policy.tools.items():
        listing = listings.get(name)
        found.errors.extend(errors_in(name, tool, listing))
        if listing is None and name not in requested:
            hint = suggest(name, [*listings, *requested])
            message = f"No tool of this name is defined here, and no agent has requested one.{hint}"
            found.warnings.append(Problem(("tools", name), message))
        for place, rule in _enabled_rules(name, tool):
            found.warnings.extend(_other_currency(place, rule, _money(tool, listing)))
            found.warnings.extend(_too_few(place, rule, reviewers))
    return found


def _enabled_rules(name: str, tool: ToolPolicy) -> list[tuple[Place, Rule]]:
    return [(("tools", name, "rules", index), rule) for index, rule in enumerate(tool.rules) if rule.enabled]


def _money(tool: ToolPolicy, listing: ToolListing | None) -> Money | None:
    return listing.spec.amount if listing else tool.amount


def _other_currency(place: Place, rule: Rule, money: Money | None) -> list[Problem]:
    effect = "never allow a call" if rule.then == "allow" else "apply whatever the amount"
    for key, limit in rule.limits.items():
        if money and money.currency and limit.currency != money.currency:
            message = f"“{rule.name}” is in {limit.currency} and this tool in {money.currency}, so it will {effect}."
            return [Problem((*place, key), message)]
    return []


def _too_few(place: Place, rule: Rule, reviewers: Sequence[set[str]]) -> list[Problem]:
    if rule.then != "review":
        return []
    problems, groups = [], {group for person in reviewers for group in person}
    count = sum(rule.group is None or rule.group in person for person in reviewers)
    if count < rule.approvals:
        needs = f"{rule.approvals} approval{'' if rule.approvals == 1 else 's'}"
        has = f"{f'only {count}' if count else 'no'} active reviewer{'' if count == 1 else 's'}"
        hint = suggest(rule.group, groups) if rule.group and not count else ""
        message = f"“{rule.name}” needs {needs}, but {rule.group or 'this installation'} has {has}.{hint}"
        problems.append(Problem((*place, "group" if rule.group else "approvals"), message))
    if rule.escalate and (group := rule.escalate.group) not in groups:
        message = f"“{rule.name}” escalates to {group}, which has no active reviewers.{suggest(group, groups)}"
        problems.append(Problem((*place, "escalate", "group"), message))
    return problems
