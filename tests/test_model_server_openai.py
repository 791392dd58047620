"""The local model server speaks OpenAI's two APIs, and refuses what they refuse, as seen through the real SDK."""

import openai
import pytest

from tests.support.model_server import call, fail, raw, reply, say, slow

HELLO = {"role": "user", "content": "Hello"}


class Responses:
    def __init__(self, client):
        self.client = client

    def send(self, *history, **options):
        return self.client.responses.create(model="gpt-5.2", input=[HELLO, *history], **options)

    def echo(self, response):
        return [item.to_dict() for item in response.output]

    def calls(self, response):
        return [(item.call_id, item.arguments) for item in response.output if item.type == "function_call"]

    def text(self, response):
        return response.output_text

    def result(self, call_id):
        return {"type": "function_call_output", "call_id": call_id, "output": "ok"}

    def tool(self, **function):
        return {"type": "function", **function}


class Chat(Responses):
    def send(self, *history, **options):
        return self.client.chat.completions.create(model="gpt-5.2", messages=[HELLO, *history], **options).choices[0]

    def echo(self, choice):
        return [choice.message.to_dict()]

    def calls(self, choice):
        return [(item.id, item.function.arguments) for item in choice.message.tool_calls]

    def text(self, choice):
        return choice.message.content

    def result(self, call_id):
        return {"role": "tool", "tool_call_id": call_id, "content": "ok"}

    def tool(self, **function):
        return {"type": "function", "function": function}


@pytest.fixture(scope="module")
def sdk(model_server):
    url, key = model_server.env["OPENAI_BASE_URL"], model_server.env["OPENAI_API_KEY"]
    # Strict validation holds every answer to the SDK's own types.
    with openai.OpenAI(base_url=url, api_key=key, max_retries=0, _strict_response_validation=True) as client:
        yield client


@pytest.fixture(params=[Responses, Chat])
def api(request, sdk, model):
    return request.param(sdk)


def use(call_id):
    return call("lookup", order="A") | {"id": call_id}


def strict(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def assert_refused(model, problem, api, *history, **options):
    with pytest.raises(openai.BadRequestError, match=problem):
        api.send(*history, **options)
    model.rejected.pop()


def test_a_conversation_with_tools(api, model):
    model.script(reply(say("Looking."), use("a"), use("b") | {"input": '{"order":'}), say("Found."))
    tools = [api.tool(name="lookup", strict=True, parameters=strict(order={"type": ["string", "null"]}))]

    first = api.send(tools=tools, tool_choice=api.tool(name="lookup"))
    second = api.send(*api.echo(first), api.result("a"), api.result("b"), tools=tools)

    assert api.calls(first) == [("a", '{"order": "A"}'), ("b", '{"order":')]
    assert (api.text(first), api.text(second)) == ("Looking.", "Found.")
    assert model.results() == [{"type": "tool_result", "tool_use_id": name, "content": "ok"} for name in "ab"]


def test_the_fixture_points_the_sdk_at_the_server(model):
    model.respond = lambda body: say(body["input"].upper())
    with openai.OpenAI() as client:
        assert client.responses.create(model="gpt-5.2", input="hi").output_text == "HI"


def test_failures(api, model):
    model.script(fail(429, retry_after=7), raw({"id": 1}), slow(0.3, say("Late.")))
    with pytest.raises(openai.RateLimitError) as limited:
        api.send()
    assert (limited.value.code, limited.value.response.headers["retry-after"]) == ("rate_limit_exceeded", "7")
    with pytest.raises(openai.APIResponseValidationError):
        api.send()
    with pytest.raises(openai.APITimeoutError):
        api.send(timeout=0.1)


def test_stop_reasons(sdk, model):
    model.script(*[reply(say("No"), stop=stop) for stop in ("max_tokens", "content_filter", "refusal")] * 2)

    cut, filtered, refused = (Responses(sdk).send() for _ in range(3))
    assert [each.incomplete_details.reason for each in (cut, filtered)] == ["max_output_tokens", "content_filter"]
    assert refused.output[-1].content[0].refusal == "No"

    cut, filtered, refused = (Chat(sdk).send() for _ in range(3))
    assert (cut.finish_reason, filtered.finish_reason, refused.message.refusal) == ("length", "content_filter", "No")


@pytest.mark.parametrize(
    ("answered", "problem"),
    [("a", "No tool output|did not have"), ("abc", "No tool call|must answer"), ("aab", "single output|once")],
)
def test_each_call_needs_exactly_one_result(api, model, answered, problem):
    model.script(reply(use("a"), use("b")))
    assert_refused(model, problem, api, *api.echo(api.send()), *map(api.result, answered))


def test_reasoning_must_come_back_whole_and_in_place(sdk, model):
    model.script(use("a"))
    api = Responses(sdk)
    (reasoning, asked), result = api.echo(api.send()), api.result("a")
    bare = {name: reasoning[name] for name in ("type", "id", "summary")}

    assert_refused(model, "required 'reasoning' item", api, asked, result)
    assert_refused(model, "required following item", api, reasoning, HELLO, asked, result)
    assert_refused(model, "encrypted_content: Field required", api, bare, asked, result)
    assert_refused(model, "could not be verified", api, bare | {"encrypted_content": "x"}, asked, result)
    assert_refused(model, "arguments: Input has the wrong type", api, reasoning, asked | {"arguments": {}}, result)


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        (strict(a={"type": "string"}) | {"required": []}, "every property"),
        (strict(a={"type": "object"}), "additionalProperties"),
        (strict(a={"oneOf": []}), "not supported"),
        (strict(a={"type": "string", "format": "uri"}), "format"),
        (strict(a={"type": "array"}), "missing items"),
        (strict(a={}), "'type' key"),
        (strict(a={"type": "integer", "enum": list(range(1001))}), "Too many enum values"),
    ],
)
def test_strict_schemas_have_rules_that_others_do_not(api, model, schema, problem):
    assert_refused(model, problem, api, tools=[api.tool(name="lookup", strict=True, parameters=schema)])
    model.script(say("Fine."))
    assert api.text(api.send(tools=[api.tool(name="lookup", strict=False, parameters=schema)])) == "Fine."


def test_other_refusals(api, model):
    assert_refused(model, "not found in 'tools'", api, tools=[api.tool(name="a")], tool_choice=api.tool(name="b"))
    assert_refused(model, "match pattern", api, tools=[api.tool(name="a" * 65)])
    assert_refused(model, "body.system: Extra inputs", api, extra_body={"system": "Be brief."})
    assert_refused(model, "is_error: Extra inputs", api, api.result("a") | {"is_error": True})
    assert_refused(model, "more often than its script", api)
