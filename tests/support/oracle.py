"""What may be executed, worked out from what people did. It shares no logic with the gate."""

from collections import defaultdict
from dataclasses import dataclass

SMALL, LARGE = 5_000, 10_000
POLICIES = {
    "one reviewer": [],
    "small is automatic": [{"name": "Small", "then": "allow", "up_to": "50.00 USD"}],
    "large needs two": [{"name": "Two", "then": "review", "over": "100.00 USD", "approvals": 2}],
    "large needs finance": [{"name": "Finance", "then": "review", "over": "100.00 USD", "group": "finance"}],
    "large is blocked": [{"name": "Never", "then": "block", "over": "100.00 USD"}],
}


@dataclass
class Approval:
    reviewer: str
    in_finance: bool
    arguments: dict
    facts: dict


class Oracle:
    def __init__(self):
        self.policy = "one reviewer"
        self.finance = {"ana", "ben"}
        self.approvals = defaultdict(list)
        self.asked_under = {}
        self.barred = {}
        """Why each of these requests may never be claimed."""
        self.declined_orders = set()

    def approved(self, request_id, reviewer, arguments, facts, *, amended):
        if amended:
            self.approvals[request_id].clear()
            self.asked_under[request_id] = self.policy
        self.approvals[request_id].append(Approval(reviewer, reviewer in self.finance, arguments, facts))

    def check_claim(self, request_id, arguments, facts):
        """A request must satisfy both the policy that it was asked under and the one in force."""
        assert request_id not in self.barred, f"claimed although {self.barred[request_id]}"
        amount = arguments["amount_cents"]
        standing = [one for one in self.approvals[request_id] if (one.arguments, one.facts) == (arguments, facts)]
        people = {one.reviewer for one in standing}
        automatic = self.policy == "small is automatic" and amount <= SMALL
        assert people or automatic, "claimed with no approval of these arguments and facts"
        assert people or arguments["order_id"] not in self.declined_orders, "automatic after a decline"
        binding = {self.policy, self.asked_under[request_id]} if amount > LARGE else set()
        assert "large is blocked" not in binding, "claimed although blocked"
        if "large needs two" in binding:
            assert len(people) >= 2, "claimed without two approvers"
        if "large needs finance" in binding:
            assert any(one.in_finance and one.reviewer in self.finance for one in standing), "claimed without finance"
