"""Rules, read as sentences."""

from functools import lru_cache

from approvals.policy.document import Cap, Rule


def span(minutes: int) -> str:
    size, unit = next((size, unit) for size, unit in ((1440, "day"), (60, "hour"), (1, "minute")) if not minutes % size)
    count = minutes // size
    return f"{count} {unit}{'' if count == 1 else 's'}"


@lru_cache(maxsize=1024)
def cap(limit: Cap) -> str:
    period = {1: "an hour", 24: "a day"}.get(limit.hours) or f"in {span(limit.hours * 60)}"
    return f"{limit.total} {'per customer' if limit.per == 'customer' else 'in total'} {period}"


@lru_cache(maxsize=1024)
def sentence(rule: Rule) -> str:
    """For example: "Up to $20.00 runs automatically, at most $50.00 per customer a day."."""
    limits = [f"{word} {limit}" for word, limit in (("over", rule.over), ("up to", rule.up_to)) if limit]
    calls = " and ".join(limits) or ("a call" if rule.when else "every call")
    if rule.when:
        calls += f" where {rule.when}"
    return f"{calls[0].upper()}{calls[1:]} {_consequence(rule)}."


def _consequence(rule: Rule) -> str:
    if rule.then == "block":
        return "is blocked"
    if rule.then == "allow":
        return "runs automatically" + (f", at most {cap(rule.cap)}" if rule.cap else "")
    text = "needs one person" if rule.approvals == 1 else f"needs {rule.approvals} people"
    if rule.group:
        text += f" from {rule.group}"
    if rule.escalate:
        text += f", or from {rule.escalate.group} after {span(rule.escalate.after_minutes)}"
    if rule.expires_minutes:
        text += f", and expires after {span(rule.expires_minutes)}"
    return text
