"""The policy as a file: what is accepted, what is refused and in which words, and the commands."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.actions.policy import set_tool_default
from approvals.calls import Call
from approvals.policy import files, references
from approvals.policy.conditions import Conditions
from approvals.policy.difference import Change, difference
from approvals.policy.trial import try_call
from approvals.policy.validation import PolicyInvalid, parse_policy
from approvals.queries.policies import review_policy
from tests.support.gate import OPERATOR
from tests.support.shop import lookup_order, refund_order

DOCS = (Path(__file__).parents[1] / "docs/policy.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```toml\n(.*?)```", DOCS, re.DOTALL)[1]


def one_rule(tool="refund_order", **rule):
    return parse_policy({"tools": {tool: {"rules": [{"name": "Rule", "then": "review"} | rule]}}})


def said(problems):
    return "\n".join(map(str, problems))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("up_to", "upto", "tools.refund_order.rules #1, upto: There is no key “upto”. Did you mean “up_to”?"),
        ("[tools.refund_order]", "[tool.refund_order]", "tool: There is no key “tool”. Did you mean “tools”?"),
        ("hours =", "hour =", "cap.hour: There is no key “hour”. Did you mean “hours”?"),
        ("currency =", "curency =", "amount.curency: There is no key “curency”. Did you mean “currency”?"),
        ("minor_units = true", 'minor_units = "no"', "minor_units: Write true or false"),
        ("approvals = 2", "approvals = 0", "approvals: This must be at least 1."),
        ('"block"', '"deny"', 'then: Write "allow", "review" or "block", not "deny".'),
        ('"20.00 USD"', '"$20"', 'like "1200.00 USD"'),
        ('"20.00 USD"', '"20,00 USD"', 'like "1200.00 USD"'),
        ('"20.00 USD"', '"1.200 USD"', 'write "1200 USD" or "1.2 USD"'),
        ("==", "=", "when: This condition cannot be read at character 13."),
        ('"20.00 USD"', "20.00 USD", "not valid TOML"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_its_fix(right, wrong, message):
    with pytest.raises(PolicyInvalid, match=re.escape(message)):
        files.loads(EXAMPLE.replace(right, wrong).encode())


@pytest.mark.parametrize(
    ("data", "message"), [(b"", "empty"), (EXAMPLE.encode("utf-16"), "UTF-8"), (b"#" * 2**21, "at most")], ids=range(3)
)
def test_a_file_that_holds_no_policy_is_refused(data, message):
    with pytest.raises(PolicyInvalid, match=message):
        files.loads(data)


@pytest.mark.parametrize("written", ["1,200.00 USD", "1,200 usd", "USD 1200", " 1200.0\u00a0USD "])
def test_an_amount_is_read_as_people_write_it(written):
    assert one_rule(over=written) == one_rule(over="1200.00 USD")


words = st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="|"), min_size=1).filter(str.strip)
amounts = st.builds("{} {}".format, st.integers(0, 10**9), st.sampled_from(["USD", "JPY", "KWD"]))
whens = st.sampled_from(['args.a == "b"', "args.a == 'b\\n' &&\n\tagent != \"é\"", 'customer.matches(r"\\d")'])
groups, minutes = st.sampled_from(["finance", "r & d"]), st.integers(1, 9999)
common = {"enabled": st.booleans(), "when": whens}
cap = st.fixed_dictionaries({"total": amounts}, optional={"per": st.just("everyone"), "hours": st.integers(1, 99)})
escalate = st.fixed_dictionaries({"after_minutes": minutes, "group": groups})
rules = st.one_of(
    st.fixed_dictionaries({"name": words, "then": st.just("allow")}, optional=common | {"cap": cap}),
    st.fixed_dictionaries({"name": words, "then": st.just("block")}, optional=common | {"up_to": amounts}),
    st.fixed_dictionaries(
        {"name": words, "then": st.just("review"), "group": groups},
        optional={"over": amounts, "approvals": st.integers(1, 10), "expires_minutes": minutes, "escalate": escalate},
    ),
)
money = st.builds(
    lambda field, minor, currency: {"field": field, "minor_units": minor} | currency,
    *(words, st.booleans(), st.sampled_from([{"currency": "EUR"}, {"currency_field": "unit"}])),
)
tool = {
    "default": st.sampled_from(["allow", "review", "block"]),
    "subject": words,
    "amount": money,
    "editable": st.lists(words, max_size=2),
    "rules": st.lists(rules, max_size=3, unique_by=lambda rule: rule["name"].strip().casefold()),
}


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.text("aB1_.:/-", min_size=1), st.fixed_dictionaries({}, optional=tool), max_size=3))
def test_export_then_import_changes_nothing(tools):
    policy = parse_policy({"tools": tools})

    assert files.loads(files.dumps(policy).encode()) == policy


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ('args.reasn == "a"', "no argument “reasn”. Did you mean “reason”?"),
        ('args["colour"] == "a"', "no argument “colour”"),
        ('"colour" in args', "no argument “colour”"),
        ('reason == "a"', "Did you mean “args.reason”?"),
        ('customer.startswith("a")', "no function “startswith”. Did you mean “startsWith”?"),
    ],
)
def test_a_condition_that_names_what_does_not_exist_is_not_published(gate, when, message):
    with pytest.raises(PolicyInvalid, match=re.escape(message)):
        gate.policy(refund_order={"rules": [{"name": "Rule", "then": "block", "when": when}]})


@pytest.mark.parametrize(
    "when",
    [
        'args.reason == "args.colour" // args.size',
        '["a"].exists(word, args["reason"].contains(word)) && has(args.reason)',
        'type(args.reason) == string && args.size() > 0 && facts.all(name, name != "")',
    ],
)
def test_a_sound_condition_is_accepted(when):
    assert list(references.unknown_names(when, arguments=["reason"])) == []


@pytest.mark.parametrize("name", references.FUNCTIONS)
def test_every_accepted_function_can_be_evaluated(name):
    moment = '"2020-01-01T00:00:00Z"'
    uses = [f'{name}("1")', f'{name}("1s")', f"{name}({moment})", f'"a".{name}("a")', f"timestamp({moment}).{name}()"]

    conditions = Conditions(Call(spec=refund_order.spec, arguments={}))
    assert any(conditions.holds(f"[{use}].size() == 1") for use in uses)


def test_a_policy_is_checked_against_the_tools_and_the_people(gate):
    gate.user("fay", groups=["finance"])
    gate.user("al", "admin", groups=["finance"])

    def review(policy):
        return review_policy(actor=OPERATOR, policy=policy)

    assert "has no amount" in said(review(one_rule("lookup_order", over="5 USD")).errors)
    assert "defined in code" in said(review(parse_policy({"tools": {"refund_order": {"subject": "a"}}})).errors)
    assert "finance has only 1 active reviewer." in said(review(one_rule(group="finance", approvals=2)).warnings)
    assert "in EUR and this tool in USD" in said(review(one_rule(over="5 EUR")).warnings)
    assert "Did you mean “refund_order”?" in said(review(one_rule("refund_orders")).warnings)
    assert review(one_rule(group="finance", over="5 USD")).warnings == []


def test_a_tool_can_be_blocked_after_its_code_has_changed_under_a_rule(gate, deploy):
    deploy(refund_order)
    version = gate.policy(lookup_order={"subject": "id", "rules": [{"name": "A", "then": "allow", "when": "args.id"}]})
    deploy(lookup_order)

    assert set_tool_default(actor=OPERATOR, tool="lookup_order", default="block", based_on=version) == version + 1


def test_a_difference_pairs_rules_by_name():
    assert difference(one_rule(over="5 USD"), one_rule(over="6 USD")) == [
        Change("refund_order", "Rule: Over $5.00 needs one person.", "Rule: Over $6.00 needs one person.")
    ]


def test_a_trial_adds_what_came_earlier():
    tool = files.loads(EXAMPLE.encode()).tools["refund_order"]
    call = Call(spec=refund_order.spec, arguments={"order_id": "A", "amount_cents": 2000, "reason": ""}, customer="ada")

    assert [try_call(tool, call, earlier_minor=earlier).outcome for earlier in (0, 1)] == ["allow", "review"]


def test_the_commands_simulate_import_and_export(embedded_stack, tmp_path):
    embedded_stack.agents = "tests.support.shop"
    file = tmp_path / "policy.toml"
    file.write_text(EXAMPLE, encoding="utf-8-sig", newline="\r\n")

    assert "no requests from the last 30 days" in embedded_stack.run("policy", "simulate", str(file)).stdout
    imported = embedded_stack.run("policy", "import", str(file), "--reason", "First")
    assert "  + Small refunds: Up to $20.00 runs automatically" in imported.stdout
    assert "Published version 1, which replaces the whole policy." in imported.stdout
    assert "finance has no active reviewers" in imported.stderr

    file.write_text(embedded_stack.run("policy", "export").stdout)
    assert "Nothing was published." in embedded_stack.run("policy", "import", str(file)).stdout

    file.write_text(EXAMPLE.replace("args.reason", "arg.reason"))
    refused = embedded_stack.run("policy", "import", str(file), check=False)
    assert refused.returncode == 1
    assert "rules #3, when: There is no “arg”" in refused.stderr
