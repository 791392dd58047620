"""What OpenAI's two APIs share: parameters, tools, strict schemas and errors."""

import json
import re
from collections import Counter

from tests.support.wire_rules import check_fields, require

PARAMETERS = {
    **dict.fromkeys(["metadata", "moderation", "prompt_cache_options"], dict | None),
    **dict.fromkeys(["prompt_cache_key", "prompt_cache_retention", "safety_identifier", "service_tier"], str | None),
    **dict.fromkeys(["parallel_tool_calls", "store", "stream"], bool | None),
    **dict.fromkeys(["temperature", "top_p"], int | float | None),
    "tool_choice": str | dict,
    "tools": list,
    "top_logprobs": int | None,
    "user": str,
}
FUNCTION = ({"name": str}, {"description": str | None, "parameters": dict | None, "strict": bool | None})

STRICT_DEPTH = 10
STRICT_LIMITS = {"properties": 5000, "enum values": 1000}
STRICT_FORMATS = {"date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uuid"}
STRICT_KEYWORDS = {
    *("$defs", "$ref", "additionalProperties", "anyOf", "const", "default", "definitions", "description", "enum"),
    *("exclusiveMaximum", "exclusiveMinimum", "format", "items", "maxItems", "maxLength", "maximum", "minItems"),
    *("minLength", "minimum", "multipleOf", "pattern", "properties", "required", "title", "type"),
}


def error(status, message):
    kind = "server_error" if status >= 500 else "requests" if status == 429 else "invalid_request_error"
    code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def arguments(block):
    return block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])


def result(call_id, content):
    """In Anthropic's shape, less `is_error`, which OpenAI does not have."""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    return {"type": "tool_result", "tool_use_id": call_id, "content": text}


def check_request(body, required, optional):
    check_fields(body, "body", required | {"model": str}, optional | PARAMETERS)
    require(not body.get("stream"), "stream", "this server does not stream")


def check_content(content, path, kinds):
    """`kinds` gives, for each type of part that may stand here, the field that holds its text, if any."""
    for index, part in enumerate(content if isinstance(content, list) else []):
        known = isinstance(part, dict) and part.get("type") in kinds
        require(known, f"{path}.{index}.type", f"Supported values are: {sorted(kinds)}")
        if field := kinds[part["type"]]:
            require(isinstance(part.get(field), str), f"{path}.{index}.{field}", "Field required")


def check_format(answer, path):
    check_fields(answer, path, {"name": str, "schema": dict}, {"strict": bool, "type": str})
    _check_schema(answer["schema"], f"{path}.schema", strict=answer.get("strict"))


def check_tools(body, unwrap, built_in=()):
    """`unwrap(tool, path)` gives the function's own fields, from a tool or from a `tool_choice`."""
    names = set()
    for index, tool in enumerate(body.get("tools", [])):
        path = f"tools.{index}"
        if isinstance(tool, dict) and tool.get("type") in built_in:
            continue
        function = _function(tool, path, unwrap)
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", function["name"]), f"{path}.name", "String should match pattern")
        require(function["name"] not in names, "tools", "Tool names must be unique")
        names.add(function["name"])
        if schema := function.get("parameters"):
            _check_schema(schema, f"{path}.parameters", strict=function.get("strict"))

    choice = body.get("tool_choice", "auto")
    if isinstance(choice, str):
        require(choice in ("auto", "none", "required"), "tool_choice", "Supported values are: auto, none, required")
        require(names or choice != "required", "tool_choice", "'required' must be specified with 'tools'")
    else:
        name = _function(choice, "tool_choice", unwrap)["name"]
        require(name in names, "tool_choice", f"'{name}' not found in 'tools'")


def _function(tool, path, unwrap):
    require(isinstance(tool, dict) and tool.get("type") == "function", f"{path}.type", "this server has only functions")
    function = unwrap(tool, path)
    check_fields(function, path, *FUNCTION)
    return function


def _check_schema(schema, path, *, strict):
    require(schema.get("type") == "object", f"{path}.type", "Input should be 'object'")
    combined = {"allOf", "anyOf", "enum", "not", "oneOf"} & set(schema)
    require(not combined, path, f"no {sorted(combined)} at the top level")
    if strict:
        counts = Counter()
        _check_strict(schema, path, counts, depth=1)
        for what, limit in STRICT_LIMITS.items():
            require(counts[what] <= limit, path, f"Too many {what}: {counts[what]} (limit: {limit})")


def _check_strict(schema, path, counts, depth):
    require(isinstance(schema, dict), path, "Input should be an object")
    unsupported = sorted(set(schema) - STRICT_KEYWORDS)
    require(not unsupported, path, f"{unsupported} not supported in a strict tool")
    require({"$ref", "anyOf", "type"} & set(schema), path, "schema must have a 'type' key")
    require("$ref" not in schema or len(schema) == 1, path, "$ref cannot have other keywords")
    require(schema.get("format", "date") in STRICT_FORMATS, path, "this format is not supported in a strict tool")
    kinds, properties = schema.get("type", []), schema.get("properties", {})
    require("array" not in kinds or "items" in schema, path, "array schema missing items")
    if "object" in kinds:
        require(depth <= STRICT_DEPTH, path, f"Too many levels of nesting (limit: {STRICT_DEPTH})")
        require(schema.get("additionalProperties") is False, path, "'additionalProperties' must be set to false")
        require(set(schema.get("required", [])) == set(properties), path, "'required' must list every property")
    counts.update({"properties": len(properties), "enum values": len(schema.get("enum", []))})

    for keyword in ("properties", "$defs", "definitions"):
        for name, inner in schema.get(keyword, {}).items():
            _check_strict(inner, f"{path}.{keyword}.{name}", counts, depth + 1)
    for index, inner in enumerate(schema.get("anyOf", [])):
        _check_strict(inner, f"{path}.anyOf.{index}", counts, depth)
    if "items" in schema:
        _check_strict(schema["items"], f"{path}.items", counts, depth)
