"""The conversation stays valid whatever the model answers. The strict server fails any test in which it does not."""

import json
from typing import Any

import pytest
from pydantic import BaseModel

from agent.loop.asking import CANNOT_HELP, NO_REPLY, OUT_OF_TURNS
from agent.models import Setup
from agent.providers import provider_for
from approvals.models import Request
from okayed import Tool, tool
from tests.support.model_server import call, fail, reply, say

LOOKUP = call("lookup_order", order_id="ORD-1")
REFUND = call("refund_order", order_id="ORD-1", amount_cents=4990)


def test_a_run_takes_several_customer_messages(gate, model):
    run = gate.start(say("Which order?"), message="I want a refund.")
    gate.write(run, "ORD-1", say("Thank you."))

    assert (run.status, run.reply, run.input_tokens, run.output_tokens) == ("idle", "Thank you.", 200, 40)
    assert [message["role"] for message in model.requests[-1]["messages"]] == ["user", "assistant", "user"]


def test_an_assistant_turn_goes_back_exactly_as_it_came(gate, model):
    odd = call("lookup_order", order_id="ORD-1") | {"caller": {"type": "direct"}}
    gate.start(reply(say("Déjà vu 🙂"), odd), say("Found it."))

    thinking, *rest = model.requests[-1]["messages"][1]["content"]
    assert thinking["type"] == "thinking"
    assert json.dumps(rest) == json.dumps([say("Déjà vu 🙂"), odd])


def test_the_prompt_and_the_conversation_are_marked_for_caching(gate, model):
    gate.start(say("Hello."))

    [request] = model.requests
    assert request["cache_control"] == request["system"][0]["cache_control"] == {"type": "ephemeral"}


def test_runs_of_one_agent_share_one_stored_setup(gate):
    gate.start(say("Hello."))
    gate.start(say("Hello."))

    assert Setup.objects.count() == 1


@pytest.mark.parametrize("stop", ["end_turn", "stop_sequence", "a_reason_from_the_future"])
def test_a_finished_reply_ends_the_turn(gate, stop):
    run = gate.start(reply(say("Hello."), stop=stop))

    assert (run.status, run.reply) == ("idle", "Hello.")


@pytest.mark.parametrize("stop", ["max_tokens", "schema_enforcement_failed", "end_turn", "a_reason_from_the_future"])
def test_a_call_runs_only_when_the_model_stopped_for_it(gate, model, stop):
    run = gate.start(reply(REFUND, stop=stop), say("Let me try again later."))

    assert model.results()[0]["is_error"]
    assert "not executed" in model.results()[0]["content"]
    assert (run.status, Request.objects.count()) == ("idle", 0)


def test_a_reply_that_was_cut_off_shows_it(gate):
    assert gate.start(reply(say("Your order is"), stop="max_tokens")).reply == "Your order is…"


def test_a_paused_turn_is_sent_back_with_nothing_added(gate, model):
    run = gate.start(reply(say("Searching."), stop="pause_turn"), say("Found it."))

    assert model.requests[-1]["messages"][-1]["role"] == "assistant"
    assert run.reply == "Found it."


def test_a_refusal_runs_nothing_and_the_run_can_go_on(gate):
    run = gate.start(reply(REFUND, stop="refusal"))
    assert (run.status, run.reply, Request.objects.count()) == ("idle", CANNOT_HELP, 0)

    gate.write(run, "Something else, then.", say("Of course."))
    assert run.reply == "Of course."


def test_a_full_context_window_fails_the_run_with_the_cause(gate):
    run = gate.start(reply(say("Well"), stop="model_context_window_exceeded"))

    assert run.status == "failed"
    assert "context window" in run.error


@pytest.mark.parametrize("empty", [reply(thinking=False), reply(), reply(say("")), reply(say(" \n"), thinking=False)])
def test_an_empty_reply_is_said_in_words_and_the_next_request_is_valid(gate, empty):
    run = gate.start(LOOKUP, empty)
    assert (run.status, run.reply) == ("idle", NO_REPLY)

    gate.write(run, "Hello?", say("Sorry."))
    assert run.reply == "Sorry."


def test_the_turn_limit_ends_honestly_and_the_next_message_starts_a_new_count(gate, model):
    run = gate.start(*[LOOKUP] * 8)
    assert (run.status, run.reply, len(model.requests)) == ("idle", OUT_OF_TURNS, 8)

    gate.write(run, "Go on.", LOOKUP, say("Here it is."))
    assert run.reply == "Here it is."


def test_a_message_that_arrives_during_a_model_call_is_answered_next(gate, model):
    def write_meanwhile(body):
        gate.interrupt("And another thing.")
        return say("First answer.")

    run = gate.start(write_meanwhile, say("Second answer."))

    assert (run.status, run.reply) == ("idle", "Second answer.")
    assert model.requests[-1]["messages"][-1]["content"] == [say("And another thing.")]


def test_schemas_too_large_to_be_strict_are_sent_without_it(gate, model):
    run = gate.start(fail(400, message="The compiled grammar is too large."), say("Hello."))

    assert run.reply == "Hello."
    assert [any("strict" in tool for tool in request["tools"]) for request in model.requests] == [True, False]


class Part(BaseModel):
    parts: list["Part"]


def test_tools_are_strict_except_where_that_would_change_their_meaning():
    @tool
    def plain(order_id: str, count: int = 1) -> None: ...

    @tool
    def free_form(settings: dict[str, Any]) -> None: ...

    @tool
    def recursive(part: Part) -> None: ...

    defined = provider_for("claude").define([plain, free_form, recursive])

    assert [definition.get("strict") for definition in defined] == [True, None, None]
    assert defined[1]["input_schema"] == free_form.input_schema


def test_tools_with_side_effects_have_first_call_on_the_strict_limits():
    schema = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
    tools = [
        Tool(
            name=f"tool_{n}",
            description="A tool.",
            input_schema=schema,
            handler=lambda ctx, **_: None,
            read_only=n < 25,
        )
        for n in range(30)
    ]

    strict = [bool(definition.get("strict")) for definition in provider_for("claude").define(tools)]

    assert (sum(strict), all(strict[25:])) == (20, True)
