"""OpenAI's Responses API. Nothing is stored there: every request carries the whole conversation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from agent.models import Entry, Setup, Speaker
from agent.providers import openai_api
from agent.providers.base import Definable, ProposedCall, Reply, Stop
from agent.providers.controls import Controls, user_texts
from agent.providers.hosted import Hosted
from approvals.values import Json

_REASONING = "reasoning.encrypted_content"
_FEWEST_TOKENS = 16
# Any other item counts as outside text, so that a new kind of server-side tool is distrusted from its first day.
_OWN_ITEMS = ("message", "reasoning", "function_call", "compaction")


def _without_reasoning(request: Json) -> Json:
    return request | {"include": [name for name in request["include"] if name != _REASONING]}


class Responses(Hosted):
    expected = "an OpenAI response ({}). Check OPENAI_BASE_URL."
    concessions: ClassVar[Mapping[str, Callable[[Json], Json]]] = {
        "Encrypted content is not supported": _without_reasoning
    }

    def define(self, tools: Sequence[Definable]) -> list[Json]:
        return [{"type": "function", **openai_api.function(tool)} for tool in tools]

    def request(self, setup: Setup, entries: Sequence[Entry], controls: Controls) -> Json:
        request: Json = {
            "input": list(_items(setup, entries)),
            "max_output_tokens": max(setup.max_tokens, _FEWEST_TOKENS),
            "store": False,
            "include": [_REASONING],
        }
        if setup.system.strip():
            request["instructions"] = setup.system
        if controls.output:
            request["text"] = {"format": {"type": "json_schema", **openai_api.answer_format(controls.output)}}
        named = {"type": "function", "name": controls.tool}
        return request | openai_api.tool_fields([*setup.tools, *controls.server_tools], controls, named)

    def send(self, request: Json) -> bytes:
        return openai_api.post("/responses", request)

    def read(self, body: Any, request: Json) -> Reply:
        openai_api.raise_if_failed(body)
        output = body["output"]
        self.text(output)  # What cannot be read must not be stored.
        return Reply(
            content=output,
            stop=self._stop(body),
            input_tokens=openai_api.tokens(body, "usage", "input_tokens"),
            cached_tokens=openai_api.tokens(body, "usage", "input_tokens_details", "cached_tokens"),
            output_tokens=openai_api.tokens(body, "usage", "output_tokens"),
            read_outside=any(item["type"] not in _OWN_ITEMS for item in output),
        )

    def saying(self, text: str) -> Any:
        part = {"type": "output_text", "text": text, "annotations": []}
        return [{"type": "message", "role": "assistant", "content": [part]}]

    def text(self, content: Any) -> str:
        said = [item for item in content if item["type"] == "message"]
        # Commentary on the way is no part of an answer that may have to parse as JSON.
        final = [item for item in said if item.get("phase") == "final_answer"] or said
        return "".join(part["text"] for part in _parts(final) if part["type"] == "output_text").strip()

    def calls(self, content: Any) -> list[ProposedCall]:
        return [
            openai_api.proposed(item.get("call_id"), item.get("name"), item.get("arguments"))
            for item in content
            if item["type"] == "function_call"
        ]

    def _stop(self, body: Json) -> Stop:
        reason = (body.get("incomplete_details") or {}).get("reason")
        if reason == "content_filter" or any(part["type"] == "refusal" for part in _parts(body["output"])):
            return Stop.REFUSED
        if body.get("status") not in ("completed", None):
            return Stop.CUT
        return Stop.CALLS if self.calls(body["output"]) else Stop.DONE


def _parts(items: list[Json]) -> Iterator[Json]:
    return (part for item in items if item["type"] == "message" for part in item["content"])


def _items(setup: Setup, entries: Sequence[Entry]) -> Iterator[Json]:
    ids = openai_api.CallIds()
    for entry in entries:
        if entry.speaker == Speaker.ASSISTANT:
            items = list(entry.content)
            # The API can send what it will not take back: reasoning that nothing follows.
            while items and items[-1]["type"] == "reasoning":
                items.pop()
            for item in items:
                yield item | {"call_id": ids.issue(item.get("call_id"))} if item["type"] == "function_call" else item
        elif entry.speaker == Speaker.RESULTS:
            for call_id, output in ids.answer(entry.content):
                yield {"type": "function_call_output", "call_id": call_id, "output": output}
        else:
            yield {"role": "user", "content": "\n\n".join(user_texts(setup, entry))}
