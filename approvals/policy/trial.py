"""Try a made-up call against a tool's policy, touching nothing."""

from dataclasses import dataclass

from approvals.calls import Call
from approvals.policy.document import Rule, ToolPolicy
from approvals.policy.evaluation import Verdict, evaluate


@dataclass(frozen=True)
class _Supposed:
    minor: int

    def earlier(self) -> int:
        return self.minor

    def spent(self, rule: Rule) -> int:
        return self.minor


def try_call(tool_policy: ToolPolicy, call: Call, *, earlier_minor: int = 0) -> Verdict:
    """`earlier_minor` counts towards the running total and every cap. Raises Invalid for an unreadable amount."""
    return evaluate(tool_policy, call, _Supposed(earlier_minor))
