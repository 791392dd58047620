"""What one policy changes in another, as sentences."""

from dataclasses import dataclass

from approvals.policy import sentences
from approvals.policy.document import Policy, ToolPolicy

_DEFAULTS = {
    "allow": "A call that no rule matches runs automatically.",
    "review": "A call that no rule matches needs approval.",
    "block": "Every call is blocked, whatever the rules.",
}


@dataclass(frozen=True)
class Change:
    tool: str
    before: str | None
    """None for something added."""
    after: str | None
    """None for something removed."""


def difference(old: Policy, new: Policy) -> list[Change]:
    """Rules are paired by name. Their order means nothing, so it is not a change."""
    changes = []
    for name in sorted(old.tools.keys() | new.tools.keys()):
        before, after = _statements(old.tools.get(name)), _statements(new.tools.get(name))
        topics = [topic for topic in before | after if before.get(topic) != after.get(topic)]
        changes += [Change(name, before.get(topic), after.get(topic)) for topic in topics]
    return changes


def _statements(tool: ToolPolicy | None) -> dict[str, str]:
    if tool is None:
        return {}
    said = {"default": _DEFAULTS[tool.default]}
    if tool.subject:
        said["subject"] = f"The subject is in {tool.subject}."
    if money := tool.amount:
        unit = "minor" if money.minor_units else "major"
        currency = money.currency or f"the currency in {money.currency_field}"
        said["amount"] = f"The amount is in {money.field}, in {unit} units of {currency}."
    if tool.editable:
        said["editable"] = f"A reviewer may change {', '.join(tool.editable)}."
    for rule in tool.rules:
        state = "" if rule.enabled else " (turned off)"
        said[f"rule {rule.name.casefold()}"] = f"{rule.name}{state}: {sentences.sentence(rule)}"
    return said
