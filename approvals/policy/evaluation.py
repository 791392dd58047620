"""Which way one call goes under a tool's policy: the strictest matching rule wins."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Protocol

from approvals import limits, quorum
from approvals.calls import Call
from approvals.money import Amount
from approvals.policy import sentences
from approvals.policy.conditions import Conditions
from approvals.policy.document import Outcome, Rule, ToolPolicy
from approvals.quorum import Requirement


class Ledger(Protocol):
    """Earlier calls, in minor units of this call's currency. Asked only when a rule needs to know."""

    def earlier(self) -> int | None:
        """The running total before this call, or None if it mixes currencies."""

    def spent(self, rule: Rule) -> int:
        """What the rule has allowed within its cap's period."""


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    why: list[str]
    rules: list[str] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    wait: timedelta = limits.WAIT


def evaluate(tool: ToolPolicy, call: Call, ledger: Ledger, cautions: Sequence[str] = ()) -> Verdict:
    """`cautions` are reasons from outside the policy, such as a hold, why the call must not be automatic."""
    if tool.default == "block":
        return Verdict("block", ["This tool is blocked."])

    rules = sorted((rule for rule in tool.rules if rule.enabled), key=lambda rule: rule.name)
    conditions = Conditions(call)
    matches = [(rule, _matches(rule, call, ledger, conditions)) for rule in rules]
    for outcome in ("block", "review"):
        if strict := [(rule, match) for rule, match in matches if rule.then == outcome and match is not False]:
            return _strict_verdict(strict, call, ledger, cautions)

    allowing = [rule for rule, match in matches if match]
    if not allowing and tool.default == "review":
        why = "No rule allows this call, so it needs approval." if rules else "This tool needs approval."
        return Verdict(
            "review", [why, *_total_note(rules, call, ledger), *cautions], requirements=[quorum.any_reviewer()]
        )

    doubts = [*cautions, *_gaps(call), *filter(None, (_over_cap(rule, call, ledger) for rule in allowing))]
    if not allowing:
        doubts += [_unchecked(rule) for rule, match in matches if match is None]
    if doubts:
        return Verdict("review", doubts, requirements=[quorum.any_reviewer()])
    why_allowed = [_in_words(rule) for rule in allowing] or ["This tool runs automatically."]
    return Verdict("allow", why_allowed, rules=[rule.name for rule in allowing])


def _matches(rule: Rule, call: Call, ledger: Ledger, conditions: Conditions) -> bool | None:
    """None when the rule cannot be evaluated."""
    in_range = _in_range(rule, call, ledger)
    if in_range is False or not rule.when:
        return in_range
    holds = conditions.holds(rule.when)
    return in_range if holds else holds


def _in_range(rule: Rule, call: Call, ledger: Ledger) -> bool | None:
    limit = rule.over or rule.up_to
    if limit is None:
        return True
    if call.amount is None or call.amount.currency != limit.currency:
        return None
    # With nothing to add up by, a split could not be noticed.
    if rule.then == "allow" and not (call.subject or call.customer):
        return None
    if (earlier := ledger.earlier()) is None:
        return None
    total = earlier + call.amount.minor
    return (rule.over is None or total > rule.over.minor) and (rule.up_to is None or total <= rule.up_to.minor)


def _strict_verdict(
    matches: Sequence[tuple[Rule, bool | None]], call: Call, ledger: Ledger, cautions: Sequence[str]
) -> Verdict:
    rules = [rule for rule, _ in matches]
    why = [_in_words(rule) for rule in rules]
    why += [_unchecked(rule) for rule, match in matches if match is None]
    why += _total_note(rules, call, ledger)
    names = [rule.name for rule in rules]
    if rules[0].then == "block":
        return Verdict("block", why, names)
    waits = [timedelta(minutes=rule.expires_minutes) if rule.expires_minutes else limits.WAIT for rule in rules]
    return Verdict("review", [*why, *cautions], names, [_requirement(rule) for rule in rules], min(waits))


def _requirement(rule: Rule) -> Requirement:
    return Requirement(
        rule=rule.name,
        approvals=rule.approvals,
        groups=[rule.group] if rule.group else [],
        escalate_to=rule.escalate.group if rule.escalate else None,
        escalate_minutes=rule.escalate.after_minutes if rule.escalate else None,
    )


def _gaps(call: Call) -> list[str]:
    if call.spec.amount and call.amount is None:
        return ["The call states no amount, so it is never automatic."]
    if call.amount and call.amount.minor <= 0:
        return ["A zero or negative amount is never automatic."]
    if call.spec.subject and not call.subject:
        return [f"The call states no {call.spec.subject}, so it is never automatic."]
    return []


def _over_cap(rule: Rule, call: Call, ledger: Ledger) -> str | None:
    if rule.cap is None:
        return None
    comparable = call.amount is not None and call.amount.currency == rule.cap.total.currency
    if call.amount is None or not comparable or (rule.cap.per == "customer" and not call.customer):
        return _unchecked(rule)
    if ledger.spent(rule) + call.amount.minor > rule.cap.total.minor:
        return f"This would go over the cap of “{rule.name}”: {sentences.cap(rule.cap)}."
    return None


def _total_note(rules: Sequence[Rule], call: Call, ledger: Ledger) -> list[str]:
    if call.amount and any(rule.over or rule.up_to for rule in rules) and (earlier := ledger.earlier()):
        total = Amount(earlier + call.amount.minor, call.amount.currency)
        return [f"With earlier calls in the last 24 hours, the total is {total}."]
    return []


def _in_words(rule: Rule) -> str:
    return f"{rule.name}: {sentences.sentence(rule)}"


def _unchecked(rule: Rule) -> str:
    return f"“{rule.name}” could not be evaluated for this call, so the stricter reading applies."
