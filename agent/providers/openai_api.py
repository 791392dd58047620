"""What OpenAI's two APIs share: the client, errors, and the form of calls and results."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import httpx2
import openai

from agent import limits
from agent.models import CallRecord
from agent.providers.base import Definable, ModelBusy, ModelError, ProposedCall, Stop
from agent.providers.controls import Controls
from agent.providers.hosted import Stopped, fault
from agent.providers.schemas import closed, fits_openai
from approvals.values import Json, cut

_FILTERED = ("content_filter", "content_policy_violation", "invalid_prompt", "bio_policy", "cyber_policy")
_NO_CREDIT = ("insufficient_quota", "billing_hard_limit_reached", "billing_not_active")
_QUOTED_CHARS = 200


@lru_cache(maxsize=1)
def _client(base_url: str | None, api_key: str | None) -> openai.OpenAI:
    # The SDK would sleep through its retries in our thread; the loop reschedules in the database.
    return openai.OpenAI(base_url=base_url or "https://api.openai.com/v1", api_key=api_key, max_retries=0)


def post(path: str, request: Json) -> bytes:
    try:
        client = _client(os.environ.get("OPENAI_BASE_URL") or None, os.environ.get("OPENAI_API_KEY") or None)
        timed: openai.RequestOptions = {"timeout": limits.MODEL_SECONDS}
        return client.post(path, body=request, cast_to=httpx2.Response, options=timed).content
    except openai.APIConnectionError as error:
        raise ModelBusy(f"OpenAI could not be reached: {error}") from error
    except openai.APIStatusError as error:
        detail = error.body if isinstance(error.body, dict) else {}
        message = f"OpenAI answered {error.status_code}: {detail.get('message') or error}"
        raise _by_code(detail, message) or fault(error.status_code, message, error.response.headers) from error
    except (openai.OpenAIError, TypeError) as error:
        raise ModelError(f"OpenAI was not called. Is OPENAI_API_KEY set? {error}") from error


def raise_if_failed(body: Json) -> None:
    """A failure can come inside a 200."""
    if detail := body.get("error"):
        message = f"OpenAI failed: {detail['message']}"
        if detail.get("code") in ("server_error", "rate_limit_exceeded", "vector_store_timeout"):
            raise ModelBusy(message)
        raise _by_code(detail, message) or ModelError(message)


def _by_code(detail: Json, message: str) -> ModelError | None:
    if detail.get("code") in _NO_CREDIT or detail.get("type") in _NO_CREDIT:
        return ModelError(message)
    if detail.get("code") == "context_length_exceeded":
        return Stopped(Stop.FULL)
    return Stopped(Stop.REFUSED) if detail.get("code") in _FILTERED else None


def function(tool: Definable) -> Json:
    # Always stated: Responses would otherwise make every optional argument required.
    strict = fits_openai(tool.input_schema)
    return {"name": tool.name, "description": tool.description, "parameters": tool.input_schema, "strict": strict}


def answer_format(output: Json) -> Json:
    strict = fits_openai(closed(output))
    return {"name": "answer", "schema": closed(output) if strict else output, "strict": strict}


def tool_fields(tools: list[Json], controls: Controls, named: Json) -> Json:
    """`named` is how this API names the forced tool. Defaults go unsaid, for servers that know no such fields."""
    if not tools:
        return {}
    fields: Json = {"tools": tools}
    if choice := {"any": "required", "none": "none", "tool": named}.get(controls.tool_choice):
        fields["tool_choice"] = choice
    return fields if controls.parallel else fields | {"parallel_tool_calls": False}


def proposed(call_id: object, name: object, arguments: Any) -> ProposedCall:
    call_id, name = str(call_id or ""), str(name or "")
    if not isinstance(arguments, str):
        return ProposedCall(call_id, name, {} if arguments is None else arguments)
    try:
        return ProposedCall(call_id, name, json.loads(arguments.strip() or "{}"))
    except (ValueError, RecursionError) as error:
        problem = (
            f"The arguments are not valid JSON ({error}): {cut(arguments, _QUOTED_CHARS)}\n"
            "The call was not executed. Call again with one JSON object."
        )
        return ProposedCall(call_id, name, arguments, problem)


def result_text(call: CallRecord) -> str:
    """These APIs have no is_error."""
    return f"Error: {call['result']}" if call["is_error"] else call["result"]


class CallIds:
    """Pairs results with calls by position, under ids that are unique even if the model's are empty or repeat."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._waiting: list[str] = []
        self._spare = (f"call{number:05}" for number in count())

    def issue(self, given: object) -> str:
        call_id = str(given or "")
        while not call_id or call_id in self._used:
            call_id = next(self._spare)
        self._used.add(call_id)
        self._waiting.append(call_id)
        return call_id

    def answer(self, calls: Sequence[CallRecord]) -> Iterator[tuple[str, str]]:
        waiting, self._waiting = self._waiting, []
        return zip(waiting, map(result_text, calls), strict=True)


def tokens(usage: object, *path: str) -> int:
    """Compatible servers leave out any part of the usage, or all of it."""
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    return usage if isinstance(usage, int) and usage > 0 else 0
