"""OpenAI's Chat Completions API, and the servers that imitate it. A turn's content is a list of its one message."""

from collections.abc import Iterator, Sequence
from typing import Any

from agent.models import Entry, Setup, Speaker
from agent.providers import openai_api
from agent.providers.base import Definable, ProposedCall, Reply, Stop
from agent.providers.controls import Controls, user_texts
from agent.providers.hosted import Hosted
from approvals.values import Json, dumps

# Compatible servers say "stop", or nothing, after whole calls. Any other reason may have cut them short.
_FINISHED = ("stop", "tool_calls", "function_call", "eos", "", None)
_STOPS = {"content_filter": Stop.REFUSED, "model_length": Stop.FULL}


class Chat(Hosted):
    expected = "a chat completion ({}). Check OPENAI_BASE_URL."

    def define(self, tools: Sequence[Definable]) -> list[Json]:
        return [{"type": "function", "function": openai_api.function(tool)} for tool in tools]

    def request(self, setup: Setup, entries: Sequence[Entry], controls: Controls) -> Json:
        request: Json = {"messages": list(self._messages(setup, entries))}
        if "max_tokens" not in controls.options:
            request["max_completion_tokens"] = setup.max_tokens
        if controls.output:
            schema = openai_api.answer_format(controls.output)
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        named = {"type": "function", "function": {"name": controls.tool}}
        return request | openai_api.tool_fields(setup.tools, controls, named)

    def send(self, request: Json) -> bytes:
        return openai_api.post("/chat/completions", request)

    def read(self, body: Any, request: Json) -> Reply:
        openai_api.raise_if_failed(body)
        choice = body["choices"][0]
        message, finish = choice["message"], choice.get("finish_reason")
        self.text([message])  # What cannot be read must not be stored.
        stop = Stop.CALLS if self.calls([message]) else Stop.DONE
        if finish not in _FINISHED:
            stop = _STOPS.get(finish, Stop.CUT)
        return Reply(
            content=[message],
            stop=Stop.REFUSED if message.get("refusal") else stop,
            input_tokens=openai_api.tokens(body, "usage", "prompt_tokens"),
            cached_tokens=openai_api.tokens(body, "usage", "prompt_tokens_details", "cached_tokens"),
            output_tokens=openai_api.tokens(body, "usage", "completion_tokens"),
            read_outside="web_search_options" in request or bool(message.get("annotations") or body.get("citations")),
        )

    def saying(self, text: str) -> Any:
        return [{"role": "assistant", "content": text}]

    def text(self, content: Any) -> str:
        said = (content[0].get("content") if content else None) or ""
        if not isinstance(said, str):
            said = "".join(part["text"] for part in said if part["type"] == "text")
        return said.strip()

    def calls(self, content: Any) -> list[ProposedCall]:
        return [_proposed(call) for message in content for call in message.get("tool_calls") or ()]

    def _messages(self, setup: Setup, entries: Sequence[Entry]) -> Iterator[Json]:
        if setup.system.strip():
            yield {"role": "system", "content": setup.system}
        ids = openai_api.CallIds()
        for entry in entries:
            if entry.speaker == Speaker.RESULTS:
                for call_id, result in ids.answer(entry.content):
                    yield {"role": "tool", "tool_call_id": call_id, "content": result}
            elif entry.speaker != Speaker.ASSISTANT:
                yield {"role": "user", "content": "\n\n".join(user_texts(setup, entry))}
            elif self.text(entry.content) or self.calls(entry.content):
                yield _echo(entry.content[0], ids)


def _proposed(call: Json) -> ProposedCall:
    return openai_api.proposed(call.get("id"), call["function"].get("name"), call["function"].get("arguments"))


def _echo(message: Json, ids: openai_api.CallIds) -> Json:
    """Unknown fields stay, because some servers need their reasoning back. Empty ones go, because some refuse them."""
    echo: Json = {"role": "assistant"} | {name: value for name, value in message.items() if value not in (None, [])}
    if "tool_calls" in echo:
        echo["tool_calls"] = [_echo_call(call, ids.issue(call.get("id"))) for call in echo["tool_calls"]]
    return echo


def _echo_call(call: Json, call_id: str) -> Json:
    proposed, arguments = _proposed(call), call["function"].get("arguments")
    # Servers that parse the history would refuse it for ever. The error result quotes what was written.
    if proposed.problem or not isinstance(proposed.arguments, dict):
        arguments = "{}"
    elif not (isinstance(arguments, str) and arguments.strip()):
        arguments = dumps(proposed.arguments)
    kept = {name: value for name, value in call.items() if name != "index" and value is not None}
    return kept | {"id": call_id, "type": "function", "function": {"name": proposed.tool, "arguments": arguments}}
