"""Claude, through the Anthropic SDK."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any, ClassVar

import anthropic
import httpx2

from agent import limits
from agent.models import Entry, Setup, Speaker
from agent.providers.base import Definable, ModelBusy, ModelError, ProposedCall, Reply, Stop
from agent.providers.controls import Controls, user_texts
from agent.providers.hosted import Hosted, fault
from agent.providers.schemas import closed
from agent.providers.strictness import strict_schemas, transformed
from approvals.values import Json, dumps

_CACHE = {"type": "ephemeral"}
_STOPS = {
    "tool_use": Stop.CALLS,
    "max_tokens": Stop.CUT,
    "schema_enforcement_failed": Stop.CUT,
    "pause_turn": Stop.PAUSED,
    "refusal": Stop.REFUSED,
    "model_context_window_exceeded": Stop.FULL,
}
_THINKING = ("thinking", "redacted_thinking")


def _without_strict(request: Json) -> Json:
    return request | {"tools": [{k: v for k, v in tool.items() if k != "strict"} for tool in request.get("tools", ())]}


class Claude(Hosted):
    expected = "a Claude message ({}). Check ANTHROPIC_BASE_URL."
    # The API has a further, unstated limit on strict schemas. Every call of the run meets it alike.
    concessions: ClassVar[Mapping[str, Callable[[Json], Json]]] = {
        "grammar is too large|too complex for compilation|Too many (optional|union) param": _without_strict
    }

    def define(self, tools: Sequence[Definable]) -> list[Json]:
        strict = strict_schemas(tools)
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": strict.get(tool.name, tool.input_schema),
            }
            | ({"strict": True} if tool.name in strict else {})
            for tool in tools
        ]

    def request(self, setup: Setup, entries: Sequence[Entry], controls: Controls) -> Json:
        request: Json = {"max_tokens": setup.max_tokens, "messages": _messages(setup, entries), "cache_control": _CACHE}
        system = setup.system
        if controls.output and (schema := transformed(closed(controls.output))):
            request["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        elif controls.output:
            system += f"\n\nGive your final answer as JSON alone, valid under this schema: {dumps(controls.output)}"
        if system.strip():
            # A breakpoint of its own lets every run of this agent share the cached tools and prompt.
            request["system"] = [{"type": "text", "text": system, "cache_control": _CACHE}]
        if tools := [*setup.tools, *controls.server_tools]:
            request["tools"] = tools
            if (choice := _tool_choice(controls)) != {"type": "auto"}:
                request["tool_choice"] = choice
        return request

    def send(self, request: Json) -> bytes:
        body = dict(request)
        headers = {"anthropic-beta": ",".join(betas)} if (betas := body.pop("betas", None)) else {}
        try:
            client = _client(os.environ.get("ANTHROPIC_BASE_URL") or None, os.environ.get("ANTHROPIC_API_KEY") or None)
            # Not `messages.create`: the body is complete, and an agent's options may be newer than the SDK.
            response = client.post(
                "/v1/messages",
                content=dumps(body).encode(),
                cast_to=httpx2.Response,
                options={"headers": headers, "timeout": limits.MODEL_SECONDS},
            )
        except anthropic.APIConnectionError as error:
            raise ModelBusy(f"Anthropic could not be reached: {error}") from error
        except anthropic.APIStatusError as error:
            raise _explained(error) from error
        except (anthropic.AnthropicError, TypeError) as error:  # The SDK raises TypeError when it has no credentials.
            raise ModelError(f"Anthropic was not called. Is ANTHROPIC_API_KEY set? {error}") from error
        return response.content

    def read(self, body: Any, request: Json) -> Reply:
        usage = {name: count for name, count in body["usage"].items() if isinstance(count, int)}
        cached = usage.get("cache_read_input_tokens", 0)
        return Reply(
            content=body["content"],
            stop=_STOPS.get(body["stop_reason"], Stop.DONE),
            input_tokens=usage["input_tokens"] + usage.get("cache_creation_input_tokens", 0) + cached,
            cached_tokens=cached,
            output_tokens=usage["output_tokens"],
            read_outside=any(block["type"].endswith("_tool_result") for block in body["content"]),
        )

    def saying(self, text: str) -> Any:
        return [{"type": "text", "text": text}]

    def text(self, content: Any) -> str:
        return "".join(block["text"] for block in content if block["type"] == "text").strip()

    def calls(self, content: Any) -> list[ProposedCall]:
        return [ProposedCall(b["id"], b["name"], b.get("input")) for b in content if b["type"] == "tool_use"]


@lru_cache(maxsize=1)
def _client(base_url: str | None, api_key: str | None) -> anthropic.Anthropic:
    # The SDK would sleep through its retries in our thread; the loop reschedules in the database.
    return anthropic.Anthropic(base_url=base_url, api_key=api_key, max_retries=0)


def _explained(error: anthropic.APIStatusError) -> ModelError:
    detail = error.body.get("error") if isinstance(error.body, dict) else None
    message = f"Anthropic answered {error.status_code}: {detail.get('message') if isinstance(detail, dict) else error}"
    if isinstance(error, anthropic.EnforcedSpendLimitReachedError):
        return ModelError(message)
    return fault(error.status_code, message, error.response.headers)


def _tool_choice(controls: Controls) -> Json:
    choice: Json = {"type": controls.tool_choice}
    if controls.tool_choice == "tool":
        choice["name"] = controls.tool
    if not controls.parallel and controls.tool_choice != "none":
        choice["disable_parallel_tool_use"] = True
    return choice


def _messages(setup: Setup, entries: Sequence[Entry]) -> list[Json]:
    messages: list[Json] = []
    for entry, following in zip_longest(entries, entries[1:]):
        if entry.speaker == Speaker.ASSISTANT:
            role, blocks = "assistant", _own_blocks(entry, following)
        else:
            role, blocks = "user", _user_blocks(setup, entry)
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})
    return messages


def _user_blocks(setup: Setup, entry: Entry) -> list[Json]:
    if entry.speaker != Speaker.RESULTS:
        return [{"type": "text", "text": text} for text in user_texts(setup, entry)]
    return [
        {"type": "tool_result", "tool_use_id": call["id"], "content": call["result"]}
        | ({"is_error": True} if call["is_error"] else {})
        for call in entry.content
    ]


def _own_blocks(entry: Entry, following: Entry | None) -> list[Json]:
    """Less what the API sends but will not take back.

    That is blank text, thinking that ends a turn, and the unanswered server-side call of a pause that was not resumed.
    """
    resumed = following is None or following.speaker in (Speaker.ASSISTANT, Speaker.RESULTS)
    unfinished = _THINKING if resumed else (*_THINKING, "server_tool_use", "mcp_tool_use")
    blocks = [block for block in entry.content if block["type"] != "text" or block["text"].strip()]
    while blocks and blocks[-1]["type"] in unfinished:
        blocks.pop()
    return blocks
