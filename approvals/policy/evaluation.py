"""Which way one call goes under a tool's policy: the strictest matching rule wins."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import NamedTuple, Protocol

from approvals import limits, quorum
from approvals.calls import Call
from approvals.money import Amount
from approvals.policy import sentences
from approvals.policy.conditions import Conditions
from approvals.policy.document import Outcome, Rule, ToolPolicy
from approvals.quorum import Requirement

Match = tuple[Rule, bool | None]
"""A rule that matches, or with None, one that could not be evaluated."""


class Ledger(Protocol):
    """Earlier calls, in minor units of this call's currency. Asked only when a rule needs to know."""

    def earlier(self) -> int | None:
        """The running total before this call, or None if it mixes currencies."""

    def spent(self, rule: Rule) -> int:
        """What the rule has allowed within its cap's period."""


class Verdict(NamedTuple):
    outcome: Outcome
    explain: Callable[[], list[str]]
    """Called only when someone will read it, since wording costs more than evaluating."""
    rules: Sequence[str] = ()
    requirements: Sequence[Requirement] = ()
    wait: timedelta = limits.WAIT

    @property
    def why(self) -> list[str]:
        return self.explain()


def evaluate(tool: ToolPolicy, call: Call, ledger: Ledger, cautions: Sequence[str] = ()) -> Verdict:
    """`cautions` are reasons from outside the policy, such as a hold, why the call must not be automatic."""
    if tool.default == "block":
        return Verdict("block", lambda: ["This tool is blocked."])

    conditions = Conditions(call)
    found: dict[Outcome, list[Match]] = {"block": [], "review": [], "allow": []}
    for rule in tool.rules:
        if rule.enabled and (match := _matches(rule, call, ledger, conditions)) is not False:
            found[rule.then].append((rule, match))
    matches = sorted(found["block"] or found["review"] or found["allow"], key=lambda match: match[0].name)
    if found["block"] or found["review"]:
        return _strict_verdict(matches, call, ledger, cautions)

    allowing = [rule for rule, match in matches if match]
    if not allowing and tool.default == "review":
        return Verdict("review", lambda: [*_by_default(tool, call, ledger), *cautions], (), [quorum.any_reviewer()])

    doubts = [*cautions, *_gaps(call), *filter(None, [_over_cap(rule, call, ledger) for rule in allowing])]
    if not allowing:
        doubts += [_unchecked(rule) for rule, _ in matches]
    if doubts:
        return Verdict("review", doubts.copy, (), [quorum.any_reviewer()])
    names = [rule.name for rule in allowing]
    return Verdict("allow", lambda: [*map(_in_words, allowing)] or ["This tool runs automatically."], names)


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


def _strict_verdict(matches: Sequence[Match], call: Call, ledger: Ledger, cautions: Sequence[str]) -> Verdict:
    rules = [rule for rule, _ in matches]
    names = [rule.name for rule in rules]

    def why() -> list[str]:
        unchecked = [_unchecked(rule) for rule, match in matches if match is None]
        return [*map(_in_words, rules), *unchecked, *_total_note(rules, call, ledger)]

    if rules[0].then == "block":
        return Verdict("block", why, names)
    waits = [timedelta(minutes=rule.expires_minutes) if rule.expires_minutes else limits.WAIT for rule in rules]
    return Verdict("review", lambda: [*why(), *cautions], names, [_requirement(rule) for rule in rules], min(waits))


def _by_default(tool: ToolPolicy, call: Call, ledger: Ledger) -> list[str]:
    rules = [rule for rule in tool.rules if rule.enabled]
    why = "No rule allows this call, so it needs approval." if rules else "This tool needs approval."
    return [why, *_total_note(rules, call, ledger)]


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
