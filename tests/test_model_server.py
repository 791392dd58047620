"""The local model server refuses what the real API refuses, as seen through the real SDK."""

import copy
import subprocess
import sys

import anthropic
import pytest

from tests.support.model_server import call, fail, raw, reply, say, slow

CACHE = {"cache_control": {"type": "ephemeral"}}


def user(*content):
    return {"role": "user", "content": list(content)}


def assistant(*content):
    return {"role": "assistant", "content": list(content)}


def use(call_id):
    return call("lookup") | {"id": call_id}


def result(call_id, **fields):
    return {"type": "tool_result", "tool_use_id": call_id, "content": "ok", **fields}


def tool(name="lookup", /, **properties):
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {"name": name, "input_schema": schema, "strict": True}


def many(count, schema):
    return {f"field_{number}": schema for number in range(count)}


HELLO = user(say("Hello"))
REQUEST = {"model": "claude-sonnet-5-6", "max_tokens": 100, "messages": [HELLO]}


@pytest.fixture(scope="module")
def shared_client(model_server):
    key = model_server.env["ANTHROPIC_API_KEY"]
    with anthropic.Anthropic(base_url=model_server.url, api_key=key, max_retries=0) as client:
        yield client


@pytest.fixture
def sdk(model, shared_client):
    return shared_client


@pytest.fixture
def refusal(model, sdk):
    def send(**fields):
        with pytest.raises(anthropic.BadRequestError) as caught:
            sdk.messages.create(**REQUEST | fields)
        assert caught.value.body["error"] == {"type": "invalid_request_error", "message": model.rejected.pop()}
        return caught.value.body["error"]["message"]

    return send


@pytest.fixture
def conversation(model, sdk):
    """A request that continues after a signed thinking block."""
    model.script(call("lookup", id="A"))
    request = copy.deepcopy(REQUEST) | {"system": "Be kind.", "tools": [tool()]}
    answer = sdk.messages.create(**request)
    request["messages"] += [
        assistant(*(block.to_dict(mode="json") for block in answer.content)),
        user(result(answer.content[-1].id)),
    ]
    return request


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([HELLO, assistant(use("a"))], "without `tool_result`"),
        ([HELLO, assistant(use("a")), HELLO], "without `tool_result`"),
        ([HELLO, assistant(use("a"), use("b")), user(result("a")), user(result("b"))], "without `tool_result`"),
        ([user(result("a"))], "unexpected `tool_use_id`"),
        ([HELLO, assistant(use("a")), user(result("a"), result("a"))], "single result"),
        ([HELLO, assistant(use("a"), use("a")), user(result("a"))], "must be unique"),
        ([HELLO, assistant(use("a")), user(say("And"), result("a"))], "must come first"),
        ([HELLO, assistant(use("a")), user(result("a", content="", is_error=True))], "cannot be empty"),
        ([HELLO, assistant(use("a")), user(result("a", content=[say("")]))], "non-whitespace"),
        ([], "at least one message"),
        ([HELLO, assistant(), HELLO], "non-empty content"),
        ([{"role": "user", "content": ""}], "non-empty content"),
        ([user(say(" \n"))], "non-whitespace"),
        ([assistant(say("Hi")), HELLO], "first message"),
        ([user(use("a"))], "only be in assistant"),
        ([HELLO, assistant({"type": "thinking", "thinking": "", "signature": "x"}), HELLO], "final block"),
        ([user(say("Hi") | {"citations": None})], "wrong type: null"),
        ([user(say("Hi") | {"note": "x"})], "Extra inputs"),
        ([user(*[say("Hi") | CACHE] * 5)], "maximum of 4"),
    ],
)
def test_a_malformed_conversation_is_refused(refusal, messages, cause):
    assert cause in refusal(messages=messages)


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([tool("look up")], "should match pattern"),
        ([tool(), tool()], "must be unique"),
        ([tool(extra={"type": "object"})], "additionalProperties"),
        ([tool(sizes={"type": "array", "items": {"type": "integer", "minimum": 1}})], "minimum"),
        ([tool(path={"type": "string", "format": "path"})], "format"),
        ([tool(f"tool_{number}") for number in range(21)], "Too many strict tools"),
        ([tool(**many(25, {"type": "string"}))], "Too many optional parameters"),
        ([tool(**many(17, {"type": ["string", "null"]}))], "Too many union parameters"),
    ],
)
def test_a_malformed_tool_is_refused(refusal, tools, cause):
    assert cause in refusal(tools=tools)


def test_requests_at_the_limits_are_accepted(model, sdk):
    model.script(say("Fine"))
    tools = [tool("a", **many(16, {"type": ["string", "null"]})), tool("b", **many(8, {"type": "string"}))]
    tools += [tool(f"tool_{number}") for number in range(18)]
    answer = sdk.messages.create(**REQUEST | {"tools": tools, "messages": [user(*[say("Hi") | CACHE] * 4)]})
    assert answer.content[-1].text == "Fine"


def test_an_unknown_top_level_field_is_refused(refusal):
    assert "Extra inputs" in refusal(extra_body={"colour": "red"})


@pytest.mark.parametrize("payload", [b'{"a": NaN}', b'{"a": "\xff"}', b'{"a": "\\ud800"}'])
def test_a_body_that_is_not_json_is_refused(model, sdk, payload):
    with pytest.raises(anthropic.BadRequestError):
        sdk.post("/v1/messages", cast_to=object, content=payload)
    assert "not valid JSON" in model.rejected.pop()


@pytest.mark.parametrize("headers", [{"Authorization": "Bearer wrong"}, {"Authorization": anthropic.omit}])
def test_a_wrong_or_missing_key_is_refused(model, sdk, headers):
    with pytest.raises(anthropic.AuthenticationError):
        sdk.messages.create(**REQUEST, extra_headers=headers)
    assert model.rejected.pop() == "invalid API key"


@pytest.mark.parametrize(
    "change",
    [
        lambda request: request.update(model="claude-opus-5-6"),
        lambda request: request.update(system="Be brief."),
        lambda request: request["tools"].append(tool("refund")),
        lambda request: request["messages"][0]["content"][0].update(text="Goodbye"),
        lambda request: request["messages"][1]["content"][0].update(thinking="Edited"),
    ],
    ids=["model", "system", "tools", "message", "thinking"],
)
def test_a_change_before_a_thinking_block_is_refused(conversation, refusal, change):
    change(conversation)
    assert "Invalid `signature`" in refusal(**conversation)


def test_moving_a_cache_breakpoint_is_no_change(model, sdk, conversation):
    model.script(say("Done"))
    conversation["system"] = [say(conversation["system"]) | CACHE]
    conversation["tools"][0] |= CACHE
    conversation["messages"][0]["content"][0] |= CACHE
    assert sdk.messages.create(**conversation).stop_reason == "end_turn"
    assert [block["content"] for block in model.results()] == ["ok"]


def test_an_id_may_repeat_in_a_later_turn(model, sdk):
    model.script(say("Done"))
    sdk.messages.create(**REQUEST | {"messages": [HELLO, *[assistant(use("a")), user(result("a"))] * 2]})
    assert len(model.results()) == 2


def test_the_script_plays_in_order_and_then_respond_answers(model, sdk):
    model.script(
        reply(say("So"), call("refund", name="Ana"), stop="max_tokens", thinking=False),
        fail(529, retry_after=7),
        raw({"id": "msg_raw"}),
    )
    model.respond = lambda body: say(body["model"])

    cut = sdk.messages.create(**REQUEST)
    assert (cut.stop_reason, cut.content[1].input) == ("max_tokens", {"name": "Ana"})
    with pytest.raises(anthropic.OverloadedError) as caught:
        sdk.messages.create(**REQUEST)
    assert caught.value.response.headers["retry-after"] == "7"
    assert sdk.messages.create(**REQUEST).id == "msg_raw"
    assert sdk.messages.create(**REQUEST).content[-1].text == REQUEST["model"]
    assert model.requests == [REQUEST] * 4


def test_a_slow_step_outlasts_a_timeout(model, sdk):
    model.script(slow(5, say("Late")))
    with pytest.raises(anthropic.APITimeoutError):
        sdk.messages.create(**REQUEST, timeout=0.3)


def test_a_call_beyond_the_script_is_refused(refusal):
    assert "more often than its script" in refusal()


def test_another_process_accepts_this_ones_signatures(conversation, pytestconfig):
    command = [sys.executable, "-m", "tests.support.model_server"]
    with subprocess.Popen(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True) as process:
        try:
            env = dict(pair.split("=") for pair in process.stdout.readline().split())
            with anthropic.Anthropic(base_url=env["ANTHROPIC_BASE_URL"], api_key=env["ANTHROPIC_API_KEY"]) as client:
                assert client.messages.create(**conversation).content[-1].text == "Hello."
        finally:
            process.kill()
