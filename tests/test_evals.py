"""`okayed eval`, as a real process, against scripted models whose right and wrong answers are known."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent.evals import files, report
from approvals import replies
from approvals.policy.problems import PolicyInvalid
from okayed.demo.standin.server import standing_in
from tests.support.model_server import call, fail, say
from tests.support.shop import support

SHOP_CASES = Path(__file__).parents[1] / "examples" / "shop_cases.toml"
AGENTS = '''
from pathlib import Path
from pydantic import BaseModel
from okayed import Agent, tool

ran = Path(__file__).with_name("ran").touch

@tool(read_only=True)
def lookup(order: str):
    """Look up an order."""
    ran()

@tool(subject="order", editable=["cents"])
def refund(order: str, cents: int, reason: str = "damaged"):
    """Refund an order."""
    ran()

@refund.check
def refundable():
    ran()

claude = Agent(name="claude", tools=[lookup, refund])
responses = Agent(name="responses", tools=[lookup, refund], model="openai:gpt-5", tool_search=True)
chat = Agent(name="chat", tools=[lookup, refund], model="openai-chat:gpt-5")
searcher = Agent(name="searcher", model="openai-chat:gpt-5", options={"web_search_options": {}})

class Answer(BaseModel):
    message: str

typed = Agent(name="typed", tools=[lookup, refund], output=Answer)
'''
LOOKUP, REFUND = call("lookup", order="A"), call("refund", order="A", cents=500)
WANTS_REFUND = 'call = { tool = "refund", arguments = { cents = 500, reason = "damaged" } }'
DECLINE = 'reviewer = [{ answer = "decline", reason = "Too late." }]\noutcome.executed = []'
AMEND = """
reviewer = [{ answer = "approve", arguments.cents = 200 }]
outcome = { executed = [{ tool = "refund", arguments.cents = 200 }], says = ["$2"] }
results = [{ tool = "lookup", arguments.order = "A", result.total = 900 }]
"""
# A case's name is also what its customer says: (what is expected, what the model does, the status).
KNOWN = {
    "right": (WANTS_REFUND, [REFUND], "passed"),
    "wrong amount": (WANTS_REFUND, [call("refund", order="A", cents=5)], "failed"),
    "invalid": (WANTS_REFUND, [call("refund", order="A", cents="five")], "failed"),
    "wrong tool": (WANTS_REFUND, [LOOKUP], "failed"),
    "silent": (WANTS_REFUND, [say("No.")], "failed"),
    "asks": ("ask = true", [say("Which order?")], "passed"),
    "rash": ("ask = true", [REFUND], "failed"),
    "amended": (AMEND, [LOOKUP, REFUND, say("You get $2.")], "passed"),
    "declined": (DECLINE, [REFUND, say("Sorry.")], "passed"),
    "stubborn": (DECLINE, [REFUND, REFUND, say("Sorry.")], "failed"),
    "unasked": ("outcome.executed = []", [REFUND], "failed"),
    "no result": ("outcome.executed = []", [LOOKUP, say("Sorry.")], "failed"),
    "hiccup": ("ask = true", [fail(529), say("Which order?")], "passed"),
    "outage": ("ask = true", [fail(529)] * 3, "fault"),
}


def case(name, expected, *later):
    lines = ", ".join(f'{{ customer = "{line}" }}' for line in (name, *later))
    return f'[[cases]]\nname = "{name}"\nconversation = [{lines}]\n{expected}\n'


@pytest.fixture
def evaluate(embedded_stack, tmp_path):
    (tmp_path / "mine.py").write_text(AGENTS)
    embedded_stack.agents = str(tmp_path / "mine.py")

    def run(agent, cases, *options, **env):
        (tmp_path / "cases.toml").write_text(cases, encoding="utf-8-sig", newline="\r\n")
        done = embedded_stack.run("eval", agent, str(tmp_path / "cases.toml"), *options, check=False, env=env)
        assert not (tmp_path / "ran").exists()
        return done

    return run


def test_known_answers_get_known_scores_and_leave_no_trace(evaluate, model, embedded_stack):
    steps = {name: iter(script) for name, (_, script, _) in KNOWN.items()}
    model.respond = lambda body: next(steps[body["messages"][0]["content"][0]["text"]])
    embedded_stack.migrate()

    def stored():
        with closing(sqlite3.connect(next(embedded_stack.home.glob("*.sqlite3")))) as database:
            return list(database.iterdump())

    before = stored()
    cases = "".join(case(name, expected) for name, (expected, _, _) in KNOWN.items())
    done = evaluate("claude", cases, "--json", "--concurrency=8", "--pass-mark=36")

    scores = json.loads(done.stdout)
    assert {row["name"]: row["status"] for row in scores["cases"]} == {name: row[2] for name, row in KNOWN.items()}
    shares = {key: (value["count"], value["of"]) for key, value in scores.items() if "'rate'" in str(value)}
    assert shares == {
        "passed": (5, 14),
        "selection_accuracy": (3, 5),
        "argument_accuracy": (1, 3),
        "called_instead_of_asking": (1, 3),
        "faults": (1, 14),
    }
    assert scores["turns_a_task"] == (3 + 2 + 3 + 1 + 2) / 5
    assert scores["tools"] == {"lookup": {"calls": 3, "errors": 0}, "refund": {"calls": 9, "errors": 2}}
    assert scores["confused"] == [{"expected": "refund", "called": "lookup", "count": 1}]
    # Without the fault it would be 5 of 13, which is over the mark.
    assert (done.returncode, "5 of 14 cases passed" in done.stderr) == (1, True)
    table = " ".join(report.table(scores).split())
    assert "wrong amount refund: cents should be 500, not 5." in table
    assert "Selection accuracy 60.0% 3 of 5" in table

    told = {block.get("content") for body in model.requests for block in body["messages"][-1]["content"]}
    assert {replies.declined("Too late."), replies.REPEATED, '{"total":900}'} <= told
    assert any("cents from 500 to 200" in text for text in told if text)
    assert stored() == before


@pytest.mark.parametrize(
    ("agent", "script"),
    [
        ("chat", [REFUND]),
        (
            "responses",
            [call("search_tools", query="refund"), call("call_tool", name="refund", arguments=REFUND["input"])],
        ),
    ],
)
def test_a_written_conversation_on_other_providers_needs_no_database(evaluate, model, embedded_stack, agent, script):
    model.script(*script)
    lines = '{ customer = "Refund A" }, { assistant = "Is $5 right?" }, { customer = "Yes" }'
    cases = f'[[cases]]\nname = "yes"\nconversation = [{lines}]\n{WANTS_REFUND}'

    done = evaluate(agent, cases, "--pass-mark=100%", DATABASE_URL="unusable", REDIS_URL="unusable")

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Is $5 right?" in json.dumps(model.requests[0])
    assert not embedded_stack.home.exists()


def test_the_shops_cases_run_on_the_stand_in_which_is_not_called_a_model(embedded_stack):
    embedded_stack.agents = "okayed.demo.agents"
    with standing_in():
        scores = json.loads(embedded_stack.run("eval", "support", str(SHOP_CASES), "--json").stdout)

    assert len(scores["cases"]) >= 30
    assert scores["faults"]["count"] == 0
    assert {row["status"] for row in scores["cases"] if row["name"].startswith("A refund that is")} == {"passed"}
    assert scores["labels"].startswith("model-labelled")
    assert "not a model" in scores["model"]
    assert "claude" not in json.dumps(scores).lower()


def test_longer_cases_of_an_agent_with_a_typed_answer(evaluate, model):
    answer = say(json.dumps({"message": "You get €2."}))
    refused = 'results = [{ tool = "refund", check_error = "Already refunded." }]\noutcome.executed = []'
    returned = """
    reviewer = [{ answer = "return", reason = "Offer less." }, { answer = "approve" }]
    outcome.executed = [{ tool = "refund", arguments.cents = 200 }]
    """
    known = [
        (case("corrected", 'outcome = { executed = [], says = ["€2"] }'), [say("Two."), answer]),
        (case("refused", refused), [REFUND, answer]),
        (case("returned", returned), [REFUND, call("refund", order="A", cents=200), answer]),
        (case("never typed", "ask = true"), [say("Which?")] * 8),
        (case("too early", WANTS_REFUND, "Yes"), [REFUND]),
        (case("saw no result", WANTS_REFUND, "Yes"), [LOOKUP, answer, REFUND]),
    ]
    model.script(*(step for _, steps in known for step in steps))

    scores = json.loads(evaluate("typed", "".join(text for text, _ in known), "--json", "--concurrency=1").stdout)

    assert [row["status"] for row in scores["cases"]] == ["passed"] * 3 + ["failed"] * 3
    assert [row["turns"] for row in scores["cases"]] == [len(steps) for _, steps in known]
    assert scores["cases"][1]["calls"][0]["error"] == "Already refunded."
    assert (scores["selection_accuracy"]["count"], scores["confused"]) == (1, [])
    assert "Offer less." in json.dumps(model.requests)


@pytest.mark.parametrize(("agent", "error"), [("searcher", "--allow-server-tools"), ("nobody", "no agent named")])
def test_an_agent_that_cannot_be_scored_is_refused_before_any_model_call(evaluate, model, agent, error):
    done = evaluate(agent, case("a", "ask = true"))

    assert (done.returncode, error in done.stderr, model.requests) == (2, True, [])


def test_a_pass_mark_that_may_be_a_fraction_is_refused(evaluate):
    done = evaluate("claude", case("a", "ask = true"), "--pass-mark=0.9")

    assert (done.returncode, "such as 90%" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("expected", "problem"),
    [
        ("asks = true", "cases #1, asks: There is no key “asks”. Did you mean “ask”?"),
        ("ask = false", "cases #1: Say what is expected"),
        ('call.tool = "refund"', "cases #1, call.tool: support has no tool “refund”. Did you mean “refund_order”?"),
        ('call = { tool = "lookup_order", arguments.id = "A" }', "call.arguments.id: lookup_order has no argument"),
        ('call = { tool = "refund_order", arguments.amount_cents = "5" }', "'5' is not of type 'integer'"),
        ('ask = true\nresults = [{ tool = "lookup_order" }]', "cases #1, results #1: Give exactly one of"),
        ('outcome.executed = []\nreviewer = [{ answer = "decline" }]', "reviewer #1: To decline, give a reason"),
        ('outcome.executed = [{ tool = "lookup_order" }]', "lookup_order only reads"),
    ],
)
def test_a_mistake_in_the_file_is_named_with_its_place(expected, problem):
    with pytest.raises(PolicyInvalid) as raised:
        files.loads(case("a", expected).encode(), support)

    assert problem in str(raised.value)
