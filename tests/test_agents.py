"""An agent's controls are checked when it is defined, and a typed answer before anyone is given it."""

import re
from collections.abc import Callable
from pathlib import Path

import pytest
from django.core.management import call_command
from pydantic import BaseModel, RootModel, field_validator

from agent.loop.asking import OUT_OF_TURNS
from agent.models import Run
from agent.tools import DefinitionError
from approvals.models import Request
from okayed import Agent, tool
from tests.support.api import Caller
from tests.support.model_server import call, reply, say
from tests.support.shop import lookup_order, refund_order

MODELS = ["claude-sonnet-5-6", "openai:gpt-5", "openai-chat:gpt-5"]
GOOD = '{"message": "Refunded.", "cents": 4990}'


class Outcome(BaseModel):
    message: str
    cents: int
    escalate: bool = False

    @field_validator("cents")
    @classmethod
    def plausible(cls, cents):
        if cents < 0:
            raise ValueError("a refund is never negative")
        if cents == 13:
            raise KeyError("a bug")
        return cents


class Unwritable(BaseModel):
    then: Callable


@tool
def call_tool() -> None:
    """Has a name that search needs."""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tool_choice": "required"}, "one of its tools, not 'required'"),
        ({"tool_choice": refund_order}, "one of its tools, not <Tool refund_order>"),
        ({"tool_choice": None}, "one of its tools, not None"),
        ({"tool_choice": "any", "tools": []}, "needs at least one tool"),
        ({"tool_choice": "lookup_order", "tool_search": True}, "tool_search hides it"),
        ({"parallel_calls": "no"}, "parallel_calls must be True or False"),
        ({"tool_search": True, "tools": []}, "needs tools to search"),
        ({"tool_search": True, "tools": [call_tool]}, "uses the name 'call_tool'"),
        ({"output": dict}, "must be a Pydantic model class"),
        ({"output": RootModel[list[int]]}, "must describe an object"),
        ({"output": Unwritable}, "Unwritable has no JSON Schema"),
        ({"options": ["temperature"]}, "options must be a dict"),
        ({"options": {"temperature": float("nan")}}, "options must be plain JSON"),
        ({"options": {"messages": []}}, "must not set 'messages'"),
        ({"server_tools": {"type": "web_search"}}, "server_tools must be a list"),
        ({"server_tools": [{"type": "bash_20250124", "name": "bash"}]}, "leaves to its caller"),
        ({"model": "openai:gpt-5", "server_tools": [{"type": "computer"}]}, "leaves to its caller"),
        ({"model": "openai:gpt-5", "server_tools": [{"type": "shell"}]}, "leaves to its caller"),
        ({"model": "openai:gpt-5", "server_tools": [{"type": "mcp"}]}, "approvals that Okayed cannot give"),
        ({"server_tools": [refund_order]}, "must be a dict"),
        ({"server_tools": [{"name": "pay", "input_schema": {}}]}, "Yours go in tools"),
        ({"server_tools": [{"type": "web_search_20250305", "name": "lookup_order"}]}, "both named 'lookup_order'"),
    ],
)
def test_a_bad_control_is_refused_with_its_cause(options, cause):
    with pytest.raises(DefinitionError, match=f"^Agent 'support': .*{re.escape(cause)}"):
        Agent(name="support", **{"tools": [lookup_order]} | options)


def test_the_examples_in_the_docs_define_agents():
    names = {"lookup_order": lookup_order, "refund_order": refund_order}
    for example in re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/agents.md").read_text(), re.DOTALL
    ):
        exec(example, names)

    assert names["triage"].output is names["Outcome"]


@pytest.fixture
def read(gate):
    service = Caller(gate.key())
    return lambda run: service.read(f"/runs/{run.id}")


@pytest.mark.parametrize("name", MODELS)
def test_an_invalid_answer_goes_back_to_the_model_until_it_is_valid(gate, model, deploy, read, client, name):
    deploy(lookup_order, output=Outcome, model=name, max_turns=9)
    wrong = {
        "It is not JSON": say("All done!"),
        "cents: Field required": say('{"message": "Hi"}'),
        "a refund is never negative": say('{"message": "Hi", "cents": -1}'),
        "It could not be read": say('{"message": "Hi", "cents": 13}'),
        "must be a finite number": say('{"message": "Hi", "cents": NaN}'),
        "Unterminated string": reply(say('{"message": "H'), stop="max_tokens"),
        "Expecting value": reply(),
    }
    run = gate.start(call("lookup_order", order_id="ORD-1"), *wrong.values(), say(f"```json\n{GOOD}\n```"))

    assert read(run)["output"] == {"message": "Refunded.", "cents": 4990, "escalate": False}
    sent = [request.get("messages") or request["input"] for request in model.requests]
    for cause, conversation in zip(wrong, sent[2:], strict=True):
        assert cause in str(conversation[-1])
    assert all(sent[-1][: len(earlier) - 1] == earlier[:-1] for earlier in sent)
    assert gate.events(name="run.replied") == ["run.replied"]
    client.force_login(gate.user("avery", "auditor"))
    assert client.get(f"/runs/{run.id}/").text.count("asked the agent to answer again") == len(wrong)


def test_there_is_no_output_when_the_turns_run_out_or_the_model_refuses(gate, deploy, read):
    deploy(output=Outcome, max_turns=2)
    run = gate.start(say(GOOD))
    gate.write(run, "And the other?", say("No."), say("Still no."))
    assert [read(run)[field] for field in ("status", "reply", "output")] == ["idle", OUT_OF_TURNS, None]

    gate.write(run, "Try again.", say(GOOD))
    assert read(run)["output"]["cents"] == 4990
    gate.write(run, "Now something bad.", reply(say(GOOD), stop="refusal"))
    assert read(run)["output"] is None


def test_a_run_keeps_the_type_that_it_began_with(gate, model, deploy, read):
    class Changed(BaseModel):
        verdict: str

    deploy(refund_order, output=Outcome)
    run = gate.start(call("refund_order", order_id="ORD-1", amount_cents=4990))
    deploy(refund_order, output=Changed)
    model.script(say('{"verdict": "paid"}'), say(GOOD))
    gate.decide(Request.objects.get())

    assert "message is missing" in str(model.requests[-1]["messages"][-1])
    assert read(run)["output"] == {"message": "Refunded.", "cents": 4990}


def test_a_reviewer_is_not_quoted_an_answer_that_the_customer_never_saw(gate, deploy):
    deploy(refund_order, output=Outcome)
    gate.start(say("It is refunded."), call("refund_order", order_id="ORD-1", amount_cents=4990))

    assert Request.objects.get().quotes == {"customer": ["Please refund me."], "agent": []}


def test_an_untyped_agent_has_no_output(gate, read):
    assert read(gate.start(say(GOOD)))["output"] is None


def test_erasure_removes_the_output(gate, deploy, read):
    deploy(output=Outcome)
    run = gate.start(say(GOOD))
    assert read(run)["output"]

    call_command("audit", "erase", "--customer", "ada")

    assert read(run)["output"] is None
    assert "Refunded." not in str(list(Run.objects.values_list()))
