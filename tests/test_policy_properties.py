"""What holds for every policy and every call."""

from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.calls import Call, ToolSpec
from approvals.policy.document import Rule, ToolPolicy
from approvals.policy.evaluation import evaluate
from okayed import Money

SPEC = ToolSpec(name="pay", subject="order", amount=Money("cents", currency_field="currency", minor_units=True))
BROKEN = ["args.absent > 1", "args.order > 5", "args.order", "1 / 0 == 1", "facts.absent == 'x'"]
STRICTNESS = ["allow", "review", "block"]


@dataclass
class Earlier:
    total: int | None
    used: int

    def earlier(self):
        return self.total

    def spent(self, rule):
        return self.used


@st.composite
def rules(draw, then=STRICTNESS, when=(None, None, None, "args.order == 'A'", "customer != ''", *BROKEN)):
    currency = draw(st.sampled_from(["USD", "USD", "USD", "EUR"]))
    fields = {"name": "New", "then": draw(st.sampled_from(then)), "when": draw(st.sampled_from(when))}
    if bound := draw(st.sampled_from([None, "over", "up_to"])):
        fields[bound] = f"{draw(st.sampled_from([10, 20, 500]))} {currency}"
    if fields["then"] == "allow" and draw(st.booleans()):
        fields["cap"] = {"total": f"50 {currency}"}
    if fields["then"] == "review":
        fields |= {"approvals": draw(st.integers(1, 3)), "group": draw(st.sampled_from([None, "finance"]))}
    return Rule(**fields)


policies = st.builds(
    lambda default, listed: ToolPolicy(
        default=default, rules=[rule.model_copy(update={"name": f"Rule {n}"}) for n, rule in enumerate(listed)]
    ),
    st.sampled_from(["allow", "review", "review", "block"]),
    st.lists(rules(then=["allow", "allow", *STRICTNESS]), max_size=4),
)
calls = st.builds(
    lambda customer, **arguments: Call(spec=SPEC, arguments=arguments, customer=customer),
    customer=st.sampled_from(["ada", ""]),
    order=st.sampled_from(["A", "B", "A", None]),
    cents=st.sampled_from([100, 1000, 2000, 2001, 50000, 50001, 0, -5, None]),
    currency=st.sampled_from(["USD", "USD", "EUR"]),
)
ledgers = st.builds(Earlier, st.sampled_from([0, 0, 1500, None]), st.sampled_from([0, 4000, 5000]))
thorough = settings(max_examples=300)


def with_rule(policy, rule):
    return policy.model_copy(update={"rules": (*policy.rules, rule)})


@thorough
@given(policies, calls, ledgers, st.data())
def test_the_order_of_rules_never_matters(policy, call, ledger, data):
    shuffled = policy.model_copy(update={"rules": tuple(data.draw(st.permutations(policy.rules)))})

    one, other = evaluate(shuffled, call, ledger), evaluate(policy, call, ledger)
    assert (one._replace(explain=None), one.why) == (other._replace(explain=None), other.why)


@thorough
@given(policies, rules(then=["review", "block"]), calls, ledgers)
def test_adding_a_review_or_block_rule_never_loosens_anything(policy, rule, call, ledger):
    before, after = evaluate(policy, call, ledger), evaluate(with_rule(policy, rule), call, ledger)

    assert STRICTNESS.index(after.outcome) >= STRICTNESS.index(before.outcome)


@thorough
@given(policies, rules(when=BROKEN), calls, ledgers)
def test_a_rule_that_fails_never_makes_a_call_automatic(policy, rule, call, ledger):
    after = evaluate(with_rule(policy, rule), call, ledger)

    if after.outcome == "allow":
        assert evaluate(policy, call, ledger).outcome == "allow"
        assert rule.name not in after.rules


@thorough
@given(policies, calls, ledgers)
def test_a_held_call_or_one_with_no_positive_amount_is_never_automatic(policy, call, ledger):
    assert evaluate(policy, call, ledger, ["Held."]).outcome != "allow"
    if (call.arguments["cents"] or 0) <= 0:
        assert evaluate(policy, call, ledger).outcome != "allow"
