"""One contract for every provider, through its real SDK. The strict server fails any test with an invalid request."""

import sys
from functools import partial

import pytest
from pydantic import BaseModel

from agent import limits
from agent.loop.asking import CANNOT_HELP, NO_REPLY
from agent.providers import claude, openai_api, provider_for
from agent.tools import DefinitionError
from approvals.models import Request
from okayed import Agent
from tests.support.model_server import Answer, call, fail, raw, reply, say, slow
from tests.support.shop import issue_credit, lookup_order, refund_order

CLAUDE, RESPONSES, CHAT = "claude-sonnet-5-6", "openai:gpt-test", "openai-chat:gpt-test"
LOOKUP = call("lookup_order", order_id="ORD-1")
REFUND = call("refund_order", order_id="ORD-1", amount_cents=4990)
PAID = [("refund_order", "ORD-1", 4990)]


def only(*models):
    return pytest.mark.parametrize("api", models)


every = only(CLAUDE, RESPONSES, CHAT)
openai = only(RESPONSES, CHAT)


@pytest.fixture
def agent(api, deploy):
    release = partial(deploy, lookup_order, refund_order, issue_credit, model=api, system="Help the customer.")
    release()
    return release


pytestmark = pytest.mark.usefixtures("agent")


def failed(result):
    return result.get("is_error") or result["content"].startswith("Error: ")


def refreshed(run):
    run.refresh_from_db()
    return run


@every
def test_an_approved_call_runs_once(gate, model, shop):
    run = gate.start(REFUND, say("Refunded."))
    assert (run.status, shop.paid) == ("waiting", [])

    gate.decide(Request.objects.get())

    assert (refreshed(run).reply, shop.paid, run.input_tokens, run.output_tokens) == ("Refunded.", PAID, 200, 40)
    [result] = model.results()
    assert (result["tool_use_id"], failed(result)) == (REFUND["id"], False)


@every
def test_a_decline_is_an_error_and_is_enforced(gate, model, shop):
    gate.start(REFUND, REFUND, say("I cannot refund that."))

    gate.decide(Request.objects.get(), "decline")

    assert [failed(result) and "Do not retry" in result["content"] for result in model.results()] == [True, True]
    assert shop.paid == []


@every
def test_an_amendment_runs_and_is_told_in_the_result(gate, model, shop):
    gate.start(REFUND, say("Partly refunded."))

    gate.decide(Request.objects.get(), arguments={"amount_cents": 2000}, reason="Half was used")

    assert shop.paid == [("refund_order", "ORD-1", 2000)]
    assert "2000" in model.results()[0]["content"]


@every
def test_a_mixed_batch_is_answered_together_in_order(gate, model, shop):
    batch = [REFUND, LOOKUP, call("issue_credit", order_id="ORD-2", amount_cents=100), call("no_such_tool")]
    gate.start(reply(say("One moment."), *batch), say("Done."))

    gate.decide(Request.objects.get(tool="issue_credit"), "decline")
    assert len(model.requests) == 1
    gate.decide(Request.objects.get(tool="refund_order"))

    assert [result["tool_use_id"] for result in model.results()] == [block["id"] for block in batch]
    assert ([failed(result) for result in model.results()], shop.paid) == ([False, False, True, True], PAID)


@every
def test_a_pause_outlives_a_release_with_another_prompt_and_model(gate, model, shop, deploy):
    run = gate.start(LOOKUP, REFUND, say("Refunded."))
    deploy(refund_order, system="Be brief.", model="claude-haiku-5-5", parallel_calls=False)
    for cached in (provider_for, claude._client, openai_api._client):
        cached.cache_clear()

    gate.decide(Request.objects.get())

    before, after = model.requests[-2:]
    history = "input" if "input" in after else "messages"
    assert after | {history: after[history][: len(before[history])]} == before
    assert (refreshed(run).reply, shop.paid) == ("Refunded.", PAID)


@every
@pytest.mark.parametrize("fault", [fail(429, retry_after=30), fail(500), slow(0.4, say("Late."))])
def test_a_passing_fault_is_retried_by_the_loop_alone(gate, model, fault, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MODEL_SECONDS", 0.3)
        run = gate.start(fault)
    assert (run.status, run.failures, len(model.requests)) == ("running", 1, 1)

    model.reset()
    model.script(say("Hello."))
    gate.clock.advance(seconds=60)
    gate.work()
    assert refreshed(run).reply == "Hello."


@every
def test_a_lasting_fault_fails_the_run_with_its_cause(gate):
    for step, cause in [
        (fail(401, message="Bad key."), "401: Bad key."),
        (raw(b"<html>"), "BASE_URL"),
        (raw([]), "BASE_URL"),
        (fail(400, message="prompt is too long"), "Start a new run"),
    ]:
        run = gate.start(step)
        assert (run.status, cause in run.error) == ("failed", True), run.error


@openai
def test_error_codes_are_told_apart(gate, monkeypatch):
    def error(status, code):
        return Answer({"error": {"code": code, "message": "No."}}, status)

    assert gate.start(error(429, "insufficient_quota")).status == "failed"
    assert "context window" in gate.start(error(400, "context_length_exceeded")).error
    assert gate.start(error(400, "content_filter")).reply == CANNOT_HELP
    assert gate.start(reply(REFUND, stop="content_filter")).reply == CANNOT_HELP
    assert gate.start(error(200, "server_error")).status == "running"
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "OPENAI_API_KEY" in gate.start().error


@every
def test_a_conversation_goes_on_after_a_cut_a_refusal_and_silence(gate, model):
    run = gate.start(reply(REFUND, stop="max_tokens"), reply(say("No."), stop="refusal"))
    assert (run.reply, failed(model.results()[0]), Request.objects.count()) == (CANNOT_HELP, True, 0)
    gate.write(run, "Hello?", reply())
    assert run.reply == NO_REPLY
    gate.write(run, "Hello?", reply(say("Your order is"), stop="max_tokens"))
    assert run.reply == "Your order is…"


@openai
def test_malformed_arguments_are_an_error_result(gate, model):
    broken = [call("refund_order") | {"input": text} for text in ('{"order_id":', "[" * 5000, "[1]", '{"a": NaN}', "")]

    run = gate.start(reply(*broken), say("Sorry."))

    assert (run.reply, Request.objects.count(), all(map(failed, model.results()))) == ("Sorry.", 0, True)
    assert "not valid JSON" in model.results()[0]["content"]
    assert "order_id" in model.results()[-1]["content"]


@only(CHAT)
def test_the_quirks_of_compatible_servers_are_borne(gate, model):
    def lookup(arguments, **fields):
        return {"function": {"name": "lookup_order", "arguments": arguments}, **fields}

    calls = [lookup({"order_id": "A"}, index=0), lookup('{"order_id": "B"}', id="0"), lookup("", id="0")]
    message = {"content": None, "tool_calls": calls}
    run = gate.start(
        raw({"choices": [{"message": message, "finish_reason": "stop"}]}),
        raw({"choices": [{"message": {"content": [say("Found.")], "tool_calls": []}}], "usage": None}),
    )

    first, second, third = model.results()
    assert ('"A"' in first["content"], '"B"' in second["content"], failed(third)) == (True, True, True)
    assert (run.reply, run.input_tokens) == ("Found.", 0)


@only(RESPONSES)
def test_responses_are_stateless_and_reasoning_goes_back(gate, model):
    gate.start(LOOKUP, fail(400, message="Encrypted content is not supported with this model."), say("Found."))

    first, _, last = model.requests
    assert (first["model"], first["store"], first["include"]) == ("gpt-test", False, ["reasoning.encrypted_content"])
    assert [item["type"] for item in last["input"][1:]] == ["reasoning", "function_call", "function_call_output"]
    assert [tool["strict"] for tool in first["tools"]] == [True, False, True]
    assert last["include"] == []


CHOICES = {
    CLAUDE: [{"type": "any"}, {"type": "tool", "name": "lookup_order"}, {"type": "none"}],
    RESPONSES: ["required", {"type": "function", "name": "lookup_order"}, "none"],
    CHAT: ["required", {"type": "function", "function": {"name": "lookup_order"}}, "none"],
}


@every
def test_forcing_applies_to_the_first_call_after_each_message(gate, model, agent, api):
    for choice, sent in zip(["any", lookup_order, "none"], CHOICES[api], strict=True):
        model.reset()
        agent(tool_choice=choice)
        gate.write(gate.start(LOOKUP, say("Found.")), "Again.", say("Found."))

        between = sent if choice == "none" else None
        assert [request.get("tool_choice") for request in model.requests] == [sent, between, sent]


@every
def test_a_model_that_rejects_forcing_is_instructed(gate, model, agent):
    agent(tool_choice="refund_order")
    run = gate.start(fail(400, message='tool_choice: type "tool" is not supported for this model.'), REFUND, say("OK."))
    provider_for.cache_clear()
    gate.decide(Request.objects.get())

    forced, asked, resumed = model.requests
    assert asked == {name: value for name, value in forced.items() if name != "tool_choice"}
    # Live runs resend these very words.
    assert "[From the system: begin your answer to this message by calling the tool refund_order.]" in str(resumed)
    assert refreshed(run).reply == "OK."


@every
def test_parallel_calls_can_be_turned_off(gate, model, agent, api):
    agent(parallel_calls=False)
    gate.start(say("Hello."))

    off = {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    assert (off if api == CLAUDE else {"parallel_tool_calls": False}).items() <= model.requests[0].items()


class Verdict(BaseModel):
    refunded: bool


class Tally(BaseModel):
    counts: dict[str, int]


@every
def test_an_output_schema_is_sent_beside_the_options(gate, model, agent, api):
    field, options = {
        CLAUDE: ("output_config", {"output_config": {"effort": "low"}}),
        RESPONSES: ("text", {"text": {"verbosity": "low"}}),
        CHAT: ("response_format", {"verbosity": "low"}),
    }[api]
    agent(output=Verdict, options=options)

    assert gate.start(say("Yes."), say('{"refunded": true}')).output == {"refunded": True}
    assert "refunded" in str(model.requests[0][field])
    assert "'low'" in str(model.requests[0])

    agent(output=Tally)  # No strict mode takes a free-form object.
    assert gate.start(say('{"counts": {"a": 1}}')).status == "idle"
    assert "counts" in str(model.requests[-1])


@every
def test_options_cannot_replace_the_conversation_the_tools_or_streaming(api):
    for name in ("input" if api == RESPONSES else "messages", "tools", "stream", "model", "betas"):
        with pytest.raises(DefinitionError, match=name):
            Agent(name="support", model=api, options={name: "mine"})


@openai
def test_a_missing_extra_is_named_at_start_up(api, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)

    with pytest.raises(DefinitionError, match=r"okayed\[openai\]"):
        Agent(name="support", model=api)


SEARCH = {"type": "web_search_20250305", "name": "web_search"}
SEARCHING = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "returns"}}


@only(CLAUDE, RESPONSES)
def test_after_a_server_side_search_nothing_is_automatic(gate, model, shop, agent, api):
    gate.policy(refund_order={"default": "allow"})
    gate.start(REFUND, say("Refunded."))
    assert shop.paid == PAID
    other = call("refund_order", order_id="ORD-2", amount_cents=100)
    if api == CLAUDE:
        search, found = SEARCH, {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
        steps = [reply(SEARCHING, stop="pause_turn"), reply(found, other)]
    else:
        search, found = {"type": "web_search"}, {"type": "web_search_call", "id": "ws_1", "status": "completed"}
        steps = [reply(found | {"action": {"type": "search"}}, other, thinking=False)]
    agent(server_tools=[search])

    run = gate.start(*steps, say("Refunded."))

    assert (run.status, shop.paid, model.requests[-1]["tools"][-1]) == ("waiting", PAID, search)
    gate.decide(Request.objects.get(run_id=run.id))
    assert refreshed(run).reply == "Refunded."


@only(CLAUDE)
def test_a_pause_that_is_never_resumed_leaves_no_open_call(gate, model, agent):
    agent(server_tools=[SEARCH], max_turns=1)
    run = gate.start(reply(say("Searching."), SEARCHING, stop="pause_turn"))

    gate.write(run, "Hello?", say("Sorry."))

    assert model.requests[-1]["messages"][1]["content"][-1] == say("Searching.")
