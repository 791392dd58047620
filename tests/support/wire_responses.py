"""OpenAI's Responses API: what it refuses, and a scripted reply in its form.

Nothing is stored, so a client sends the whole conversation. The items of a reply that reasoned have the ids
`KIND_TURN_PLACE`, which is enough to tell later whether each one is still in its place.
"""

import hashlib
import json
import re
import secrets
import time

from tests.support import wire_openai
from tests.support.wire_rules import check_fields, require

REQUEST = (
    {"input": str | list},
    {
        **dict.fromkeys(["max_output_tokens", "max_tool_calls"], int | None),
        **dict.fromkeys(["instructions", "previous_response_id", "truncation"], str | None),
        "include": list | None,
        "reasoning": dict | None,
        "text": dict,
    },
)
ITEMS = {
    "message": ({"role": str, "content": str | list}, {"id": str, "phase": str | None, "status": str}),
    "reasoning": ({"id": str, "summary": list, "encrypted_content": str}, {"content": list, "status": str}),
    "function_call": ({"call_id": str, "name": str, "arguments": str}, {"id": str, "status": str}),
    "function_call_output": ({"call_id": str, "output": str | list}, {"id": str | None, "status": str | None}),
    "web_search_call": ({"id": str, "status": str, "action": dict}, {}),
}
BUILT_IN = ("web_search",)
INPUT_PARTS = {"input_text": "text", "input_file": None, "input_image": None}
PARTS = {
    **dict.fromkeys(["developer", "system", "user"], INPUT_PARTS),
    "assistant": {"output_text": "text", "refusal": "refusal"},
}
INCOMPLETE = {"max_tokens": "max_output_tokens", "content_filter": "content_filter"}

error = wire_openai.error


def check(body):
    wire_openai.check_request(body, *REQUEST)
    require(not body.get("previous_response_id"), "previous_response_id", "this server stores no responses")
    limit = body.get("max_output_tokens")
    require(limit is None or limit >= 16, "max_output_tokens", "must be at least 16")
    wire_openai.check_tools(body, lambda tool, path: {name: tool[name] for name in tool if name != "type"}, BUILT_IN)
    if (answer := body.get("text", {}).get("format", {})).get("type") == "json_schema":
        wire_openai.check_format(answer, "text.format")
    require(body["input"], "input", "must not be empty")
    items = _items(body)
    for index, item in enumerate(items):
        _check_item(item, f"input.{index}")
    _check_places(items)
    _check_pairing(items)


def render(body, reply):
    turn = secrets.token_hex(12)
    output = [
        _output(block, f"{turn}_{place}" if reply.thinking else secrets.token_hex(12), reply.stop)
        for place, block in enumerate(reply.blocks, 1)
    ]
    if reply.stop == "refusal" and not output:
        output = [_output({"type": "text", "text": "I can't help with that."}, f"{turn}_1", reply.stop)]
    if reply.thinking:
        reasoning = {"type": "reasoning", "id": f"rs_{turn}_0", "summary": []}
        output.insert(0, reasoning | {"encrypted_content": _seal(reasoning)})
    reason = INCOMPLETE.get(reply.stop)
    return {
        "id": f"resp_{turn}",
        "object": "response",
        "created_at": int(time.time()),
        "model": body["model"],
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": output,
        "parallel_tool_calls": body.get("parallel_tool_calls") is not False,
        "tool_choice": body.get("tool_choice", "auto"),
        "tools": body.get("tools", []),
        "usage": {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 20,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 120,
        },
    }


def results(body):
    outputs = (item for item in _items(body) if item.get("type") == "function_call_output")
    return [wire_openai.result(item["call_id"], item["output"]) for item in outputs]


def _output(block, suffix, stop):
    status = "incomplete" if stop in INCOMPLETE else "completed"
    if block["type"] == "tool_use":
        call = {"call_id": block["id"], "name": block["name"], "arguments": wire_openai.arguments(block)}
        return {"type": "function_call", "id": f"fc_{suffix}", "status": status, **call}
    if block["type"] != "text":
        return block
    part = {"type": "output_text", "text": block["text"], "annotations": []}
    if stop == "refusal":
        part = {"type": "refusal", "refusal": block["text"]}
    return {"type": "message", "id": f"msg_{suffix}", "status": status, "role": "assistant", "content": [part]}


def _seal(reasoning):
    return hashlib.sha256(json.dumps([reasoning["id"], reasoning["summary"]]).encode()).hexdigest()


def _items(body):
    return [] if isinstance(body["input"], str) else body["input"]


def _check_item(item, path):
    kind = item.get("type", "message") if isinstance(item, dict) else None
    require(kind in ITEMS, f"{path}.type", f"Supported values are: {sorted(ITEMS)}")
    required, optional = ITEMS[kind]
    check_fields(item, path, required, optional | {"type": str})
    if kind == "message":
        require(item["role"] in PARTS, f"{path}.role", f"Supported values are: {sorted(PARTS)}")
        wire_openai.check_content(item["content"], f"{path}.content", PARTS[item["role"]])
    elif kind == "reasoning":
        require(item["encrypted_content"] == _seal(item), path, "The encrypted content could not be verified")
    elif kind == "function_call_output":
        wire_openai.check_content(item["output"], f"{path}.output", INPUT_PARTS)


def _check_places(items):
    ids = [item["id"] for item in items if item.get("id")]
    require(len(set(ids)) == len(ids), "input", "Duplicate item found")
    places = [re.fullmatch(r"[a-z]+_(\w{24})_(\d+)", item.get("id") or "") for item in items]
    places = [place and (place[1], int(place[2])) for place in places]
    for index, (before, place, after) in enumerate(zip([None, *places], places, [*places[1:], None], strict=False)):
        if place is None:
            continue
        path, (turn, number) = f"input.{index}", place
        if number == 0:
            require(after == (turn, 1), path, "'reasoning' was provided without its required following item")
        else:
            in_place = before and before[0] == turn and before[1] < number
            require(in_place, path, "was provided without its required 'reasoning' item")


def _check_pairing(items):
    answered = {}
    for index, item in enumerate(items):
        path, call_id = f"input.{index}", item.get("call_id")
        if item.get("type") == "function_call":
            require(call_id not in answered, path, "each call_id must be unique")
            answered[call_id] = False
        elif item.get("type") == "function_call_output":
            require(call_id in answered, path, f"No tool call found for function call output {call_id}")
            require(not answered[call_id], path, "each function call must have a single output")
            answered[call_id] = True
    missing = [call_id for call_id, done in answered.items() if not done]
    require(not missing, "input", f"No tool output found for function calls {missing}")
