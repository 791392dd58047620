"""OpenAI's Chat Completions API: what it refuses, and a scripted reply in its form."""

import secrets
import time

from tests.support import wire_openai
from tests.support.wire_rules import check_fields, require

REQUEST = (
    {"messages": list},
    {
        **dict.fromkeys(["max_completion_tokens", "max_tokens", "n", "seed"], int | None),
        **dict.fromkeys(["frequency_penalty", "presence_penalty"], int | float | None),
        **dict.fromkeys(["reasoning_effort", "verbosity"], str | None),
        "logprobs": bool | None,
        "response_format": dict,
        "stop": str | list | None,
    },
)
MESSAGES = {
    **dict.fromkeys(["developer", "system", "user"], ({"content": str | list}, {"name": str})),
    "assistant": (
        {},
        {"annotations": list, "content": str | list | None, "name": str, "refusal": str | None, "tool_calls": list},
    ),
    "tool": ({"content": str | list, "tool_call_id": str}, {}),
}
PARTS = {"user": {"file": None, "image_url": None, "input_audio": None}, "assistant": {"refusal": "refusal"}}
FINISH = {"end_turn": "stop", "max_tokens": "length", "refusal": "stop", "tool_use": "tool_calls"}

error = wire_openai.error


def check(body):
    wire_openai.check_request(body, *REQUEST)
    for name in ("tool_choice", "parallel_tool_calls"):
        require(name not in body or body.get("tools"), name, "only allowed when 'tools' are specified")
    require(len(body.get("tools", [])) <= 128, "tools", "array too long (limit: 128)")
    wire_openai.check_tools(body, _unwrap)
    if body.get("response_format", {}).get("type") == "json_schema":
        wire_openai.check_format(body["response_format"].get("json_schema"), "response_format.json_schema")
    require(body["messages"], "messages", "at least one message is required")
    waiting = []
    for index, message in enumerate(body["messages"]):
        path = f"messages.{index}"
        _check_message(message, path)
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, path, "must answer, once, a preceding message's 'tool_calls'")
            waiting.remove(message["tool_call_id"])
        else:
            require(not waiting, path, f"these tool_call_ids did not have response messages: {waiting}")
            waiting = [call["id"] for call in message.get("tool_calls", [])]
            require(len(set(waiting)) == len(waiting), path, "tool call ids must be unique")
    require(not waiting, "messages", f"these tool_call_ids did not have response messages: {waiting}")


def render(body, reply):
    text = "".join(block["text"] for block in reply.blocks if block["type"] == "text") or None
    message = {"role": "assistant", "content": text, "refusal": None, "annotations": []}
    if reply.stop == "refusal":
        message |= {"content": None, "refusal": text or "I can't help with that."}
    if calls := [_tool_call(block) for block in reply.blocks if block["type"] == "tool_use"]:
        message["tool_calls"] = calls
    return {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": FINISH.get(reply.stop, reply.stop)}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    }


def results(body):
    answers = (message for message in body["messages"] if message["role"] == "tool")
    return [wire_openai.result(message["tool_call_id"], message["content"]) for message in answers]


def _tool_call(block):
    function = {"name": block["name"], "arguments": wire_openai.arguments(block)}
    return {"id": block["id"], "type": "function", "function": function}


def _unwrap(tool, path):
    check_fields(tool, path, {"type": str, "function": dict}, {})
    return tool["function"]


def _check_message(message, path):
    known = isinstance(message, dict) and message.get("role") in MESSAGES
    require(known, f"{path}.role", f"Supported values are: {sorted(MESSAGES)}")
    required, optional = MESSAGES[message["role"]]
    check_fields(message, path, required | {"role": str}, optional)
    content = message.get("content")
    wire_openai.check_content(content, f"{path}.content", {"text": "text"} | PARTS.get(message["role"], {}))
    require(message.get("tool_calls") != [], f"{path}.tool_calls", "empty array")
    require(content is not None or "tool_calls" in message, f"{path}.content", "required unless there are 'tool_calls'")
    for index, call in enumerate(message.get("tool_calls", [])):
        check_fields(call, f"{path}.tool_calls.{index}", {"id": str, "type": str, "function": dict}, {})
        check_fields(call["function"], f"{path}.tool_calls.{index}.function", {"name": str, "arguments": str}, {})
