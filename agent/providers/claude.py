"""Claude, through the Anthropic SDK."""

import json
import os
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import anthropic

from agent import limits
from agent.models import Entry, Setup, Speaker
from agent.providers.base import Definable, ModelBusy, ModelError, ProposedCall, Reply, Stop, notice_for_model
from agent.providers.strictness import strict_schemas
from approvals.values import Json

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
_TOO_STRICT = re.compile(r"grammar is too large|too complex for compilation")


class Claude:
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

    def complete(self, setup: Setup, entries: Sequence[Entry]) -> Reply:
        request: Json = {
            "model": setup.model,
            "max_tokens": setup.max_tokens,
            "messages": _messages(entries),
            "cache_control": _CACHE,
        }
        if setup.system.strip():
            # A breakpoint of its own lets every run of this agent share the cached tools and prompt.
            request["system"] = [{"type": "text", "text": setup.system, "cache_control": _CACHE}]
        if setup.tools:
            request["tools"] = setup.tools
        try:
            return _send(request)
        except ModelError as error:
            if not _TOO_STRICT.search(str(error)):
                raise
        # The API has a further, unstated limit on strict schemas. Every call of the run meets it alike.
        return _send(request | {"tools": [{k: v for k, v in tool.items() if k != "strict"} for tool in setup.tools]})

    def text(self, content: Any) -> str:
        return "".join(block["text"] for block in content if block["type"] == "text").strip()

    def calls(self, content: Any) -> list[ProposedCall]:
        return [ProposedCall(b["id"], b["name"], b.get("input")) for b in content if b["type"] == "tool_use"]


@lru_cache(maxsize=1)
def _client(base_url: str | None, api_key: str | None) -> anthropic.Anthropic:
    # The SDK would sleep through its retries in our thread; the loop reschedules in the database.
    return anthropic.Anthropic(base_url=base_url, api_key=api_key, max_retries=0)


def _send(request: Json) -> Reply:
    try:
        client = _client(os.environ.get("ANTHROPIC_BASE_URL") or None, os.environ.get("ANTHROPIC_API_KEY") or None)
        response = client.messages.with_raw_response.create(**request, timeout=limits.MODEL_SECONDS)
    except anthropic.APIConnectionError as error:
        raise ModelBusy(f"Anthropic could not be reached: {error}") from error
    except anthropic.APIStatusError as error:
        raise _explained(error) from error
    except (anthropic.AnthropicError, TypeError) as error:  # The SDK raises TypeError when it has no credentials.
        raise ModelError(f"Anthropic was not called. Is ANTHROPIC_API_KEY set? {error}") from error

    # The raw body, because the turn must go back exactly as it came, unknown blocks and fields included.
    try:
        message = json.loads(response.http_response.content)
        usage = {name: count for name, count in message["usage"].items() if isinstance(count, int)}
        cached = usage.get("cache_read_input_tokens", 0)
        return Reply(
            content=message["content"],
            stop=_STOPS.get(message["stop_reason"], Stop.DONE),
            input_tokens=usage["input_tokens"] + usage.get("cache_creation_input_tokens", 0) + cached,
            cached_tokens=cached,
            output_tokens=usage["output_tokens"],
        )
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ModelError(f"The answer is not a Claude message ({error!r}). Check ANTHROPIC_BASE_URL.") from error


def _explained(error: anthropic.APIStatusError) -> ModelError:
    detail = error.body.get("error") if isinstance(error.body, dict) else None
    message = f"Anthropic answered {error.status_code}: {detail.get('message') if isinstance(detail, dict) else error}"
    passing = error.status_code in (408, 409, 429) or error.status_code >= 500
    if not passing or isinstance(error, anthropic.EnforcedSpendLimitReachedError):
        return ModelError(message)
    retry_after = error.response.headers.get("retry-after", "")
    return ModelBusy(message, retry_after=int(retry_after) if retry_after.isdecimal() else 0)


def _messages(entries: Sequence[Entry]) -> list[Json]:
    messages: list[Json] = []
    for entry in entries:
        role = "assistant" if entry.speaker == Speaker.ASSISTANT else "user"
        blocks = _blocks(entry)
        if role == "user" and messages and messages[-1]["role"] == "user":
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})
    return messages


def _blocks(entry: Entry) -> list[Json]:
    match entry.speaker:
        case Speaker.CUSTOMER:
            return [{"type": "text", "text": entry.content}]
        case Speaker.NOTICE:
            return [{"type": "text", "text": notice_for_model(entry.content)}]
        case Speaker.RESULTS:
            return [
                {"type": "tool_result", "tool_use_id": call["id"], "content": call["result"]}
                | ({"is_error": True} if call["is_error"] else {})
                for call in entry.content
            ]
    # The API can send what it will not take back: blank text, and a turn that ends while thinking.
    blocks = [block for block in entry.content if block["type"] != "text" or block["text"].strip()]
    while blocks and blocks[-1]["type"] in _THINKING:
        blocks.pop()
    return blocks
