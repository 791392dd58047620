"""What the Anthropic Messages API refuses, and the signature that binds a thinking block to what precedes it."""

import hashlib
import json
import re
from collections import Counter

# For each kind of object: its required fields, then its optional ones, with their types.
REQUEST = (
    {"model": str, "max_tokens": int, "messages": list},
    {
        **dict.fromkeys(["cache_control", "metadata", "output_config", "thinking", "tool_choice"], dict),
        **dict.fromkeys(["inference_geo", "service_tier", "speed"], str),
        "stop_sequences": list,
        "stream": bool,
        "system": str | list,
        "tools": list,
    },
)
MESSAGE = ({"role": str, "content": str | list}, {})
TOOL = (
    {"name": str, "input_schema": dict},
    {"cache_control": dict, "description": str, "input_examples": list, "strict": bool, "type": str},
)
BLOCKS = {
    "text": ({"text": str}, {"cache_control": dict, "citations": list}),
    "thinking": ({"thinking": str, "signature": str}, {}),
    "redacted_thinking": ({"data": str}, {}),
    "tool_use": ({"id": str, "name": str, "input": dict}, {"cache_control": dict, "caller": dict}),
    "tool_result": ({"tool_use_id": str}, {"cache_control": dict, "content": str | list, "is_error": bool}),
}
THINKING = ("thinking", "redacted_thinking")
AUTHOR = {"tool_result": "user", "tool_use": "assistant", **dict.fromkeys(THINKING, "assistant")}

STRICT_LIMITS = {"strict tools": 20, "optional parameters": 24, "union parameters": 16}
STRICT_FORMATS = {"date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uri", "uuid"}
STRICT_KEYWORDS = {
    *("$defs", "$ref", "additionalProperties", "allOf", "anyOf", "const", "default", "definitions", "description"),
    *("enum", "format", "items", "minItems", "pattern", "properties", "required", "title", "type"),
}


class Rejected(Exception):
    pass


def require(condition, path, problem):
    if not condition:
        raise Rejected(f"{path}: {problem}")


def parse(payload):
    try:
        body = json.loads(payload.decode())
        json.dumps(body, allow_nan=False, ensure_ascii=False).encode()  # Finds NaN and lone surrogates.
    except ValueError as error:
        raise Rejected(f"The request body is not valid JSON: {error}") from error
    return body


def check(body):
    check_fields(body, "body", *REQUEST)
    require(body["max_tokens"] >= 1, "max_tokens", "must be at least 1")
    require(not body.get("stream"), "stream", "this server does not stream")
    if body.get("system"):
        _check_blocks(blocks(body["system"]), "system")
    _check_tools(body.get("tools", []))
    _check_choice(body)
    if output := body.get("output_config", {}).get("format"):
        check_fields(output, "output_config.format", {"type": str, "schema": dict}, {})
        _check_strict(output["schema"], "output_config.format.schema", Counter())
    _check_messages(body["messages"])
    _check_pairing(body["messages"])
    _check_breakpoints(body)
    _digest(body)


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def sign(body, content):
    """Return a reply's content with each thinking block signed. Nothing is remembered, so a restart is harmless."""
    digest, signed = _digest(body), []
    for block in content:
        signed.append(block | {"signature": _signature(digest, block)} if block["type"] == "thinking" else block)
        _absorb(digest, "assistant", signed[-1])
    return signed


def _digest(body):
    """Hash the request block by block, checking each signature on the way."""
    digest = hashlib.sha256(body["model"].encode())
    for place, parts in (("system", blocks(body.get("system", []))), ("tools", body.get("tools", []))):
        for part in parts:
            _absorb(digest, place, part)
    for m, message in enumerate(body["messages"]):
        for b, block in enumerate(blocks(message["content"])):
            require(
                block["type"] != "thinking" or block["signature"] == _signature(digest, block),
                f"messages.{m}.content.{b}",
                "Invalid `signature` in `thinking` block: it, or something before it, has changed",
            )
            _absorb(digest, message["role"], block)
    return digest


def _signature(digest, block):
    return hashlib.sha256(digest.digest() + block["thinking"].encode()).hexdigest()


def _absorb(digest, place, part):
    digest.update(json.dumps([place, _as_read(part)]).encode())


def _as_read(part):
    """The order of a block's own fields is nothing to the model; the order inside arguments and schemas is."""
    fields = {name: part[name] for name in sorted(part) if name != "cache_control"}
    if fields.get("type") == "tool_result":
        fields["content"] = [_as_read(inner) for inner in blocks(fields.get("content", []))]
    return fields


def check_fields(value, path, required, optional):
    require(isinstance(value, dict), path, "Input should be an object")
    for name in required:
        require(name in value, f"{path}.{name}", "Field required")
    types = required | optional
    for name, field in value.items():
        require(name in types, f"{path}.{name}", "Extra inputs are not permitted")
        require(isinstance(field, types[name]), f"{path}.{name}", f"Input has the wrong type: {json.dumps(field)}")


def _check_blocks(content, parent, role=None):
    for index, block in enumerate(content):
        path = f"{parent}.{index}"
        require(isinstance(block, dict) and isinstance(block.get("type"), str), f"{path}.type", "Field required")
        kind = block["type"]
        if kind not in BLOCKS:
            continue  # The API gains kinds of block, and a client must echo them.
        required, optional = BLOCKS[kind]
        check_fields(block, path, required | {"type": str}, optional)
        require(AUTHOR.get(kind, role) == role, path, f"`{kind}` blocks can only be in {AUTHOR.get(kind)} messages")
        if kind == "text":
            require(block["text"].strip(), path, "text content blocks must contain non-whitespace text")
        elif kind == "tool_use":
            require(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), f"{path}.id", "String should match pattern")
        elif kind == "tool_result":
            result = block.get("content")
            require(result or not block.get("is_error"), path, "content cannot be empty if `is_error` is true")
            if isinstance(result, list):
                _check_blocks(result, f"{path}.content")


def _check_messages(messages):
    require(messages, "messages", "at least one message is required")
    for index, message in enumerate(messages):
        path = f"messages.{index}"
        check_fields(message, path, *MESSAGE)
        require(message["role"] in ("user", "assistant"), f"{path}.role", "Input should be 'user' or 'assistant'")
        require(message["content"], path, "all messages must have non-empty content")
        content = blocks(message["content"])
        _check_blocks(content, f"{path}.content", message["role"])
        require(content[-1]["type"] not in THINKING, path, "The final block in a message cannot be `thinking`")
    require(messages[0]["role"] == "user", "messages.0", "the first message must use the 'user' role")


def _check_pairing(messages):
    asked = []
    for index, message in enumerate([*messages, {"content": []}]):
        path, content = f"messages.{index}", blocks(message["content"])
        answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        require(len(set(answered)) == len(answered), path, "each `tool_use` must have a single result")
        stray, missing = sorted(set(answered) - set(asked)), sorted(set(asked) - set(answered))
        require(not stray, path, f"unexpected `tool_use_id` found in `tool_result` blocks: {stray}")
        require(not missing, path, f"`tool_use` ids were found without `tool_result` blocks right after: {missing}")
        leading = content[: len(answered)]
        require(all(block["type"] == "tool_result" for block in leading), path, "`tool_result` blocks must come first")
        asked = [block["id"] for block in content if block["type"] == "tool_use"]
        require(len(set(asked)) == len(asked), path, "`tool_use` ids must be unique")


def _check_breakpoints(body):
    content = [block for message in body["messages"] for block in blocks(message["content"])]
    nested = [
        inner for block in content if block["type"] == "tool_result" for inner in blocks(block.get("content", []))
    ]
    parts = [body, *body.get("tools", []), *blocks(body.get("system", [])), *content, *nested]
    found = sum("cache_control" in part for part in parts)
    require(found <= 4, "body", f"A maximum of 4 blocks with cache_control may be provided. Found {found}")


def _check_tools(tools):
    names, counts = set(), Counter()
    for index, tool in enumerate(tools):
        path = f"tools.{index}"
        if re.fullmatch(r"\w+_\d{8}", tool.get("type", "")):
            continue  # A server-side tool, whose fields are its own.
        check_fields(tool, path, *TOOL)
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]), f"{path}.name", "String should match pattern")
        require(tool["name"] not in names, "tools", "Tool names must be unique")
        names.add(tool["name"])
        schema, path = tool["input_schema"], f"{path}.input_schema"
        require(schema.get("type") == "object", f"{path}.type", "Input should be 'object'")
        require(not {"allOf", "anyOf", "oneOf"} & set(schema), path, "no oneOf, allOf or anyOf at the top level")
        if tool.get("strict"):
            counts["strict tools"] += 1
            _check_strict(schema, path, counts)
    for what, limit in STRICT_LIMITS.items():
        require(counts[what] <= limit, "tools", f"Too many {what}: {counts[what]} (limit: {limit})")


def _check_choice(body):
    if choice := body.get("tool_choice"):
        require(choice.get("type") in ("auto", "any", "tool", "none"), "tool_choice.type", "Input tag is not known")
        required = {"type": str} | ({"name": str} if choice["type"] == "tool" else {})
        optional = {} if choice["type"] == "none" else {"disable_parallel_tool_use": bool}
        check_fields(choice, "tool_choice", required, optional)
        names = [tool.get("name") for tool in body.get("tools", [])]
        require(names and choice.get("name", names[0]) in names, "tool_choice", "Tool not found in provided tools")


def _check_strict(schema, path, counts):
    require(isinstance(schema, dict), path, "Input should be an object")
    unsupported = sorted(set(schema) - STRICT_KEYWORDS)
    require(not unsupported, path, f"{unsupported} not supported in a strict tool")
    require(schema.get("format", "date") in STRICT_FORMATS, path, "this format is not supported in a strict tool")
    require(schema.get("minItems", 0) <= 1, path, "minItems over 1 is not supported in a strict tool")
    kinds = schema.get("type", [])
    if "object" in kinds or "properties" in schema:
        require(schema.get("additionalProperties") is False, path, "'additionalProperties' must be set to false")

    for keyword in ("properties", "$defs", "definitions"):
        for name, inner in schema.get(keyword, {}).items():
            _check_strict(inner, f"{path}.{keyword}.{name}", counts)
    for keyword in ("allOf", "anyOf"):
        for index, inner in enumerate(schema.get(keyword, [])):
            _check_strict(inner, f"{path}.{keyword}.{index}", counts)
    if "items" in schema:
        _check_strict(schema["items"], f"{path}.items", counts)

    for name, parameter in schema.get("properties", {}).items():
        counts["optional parameters"] += name not in schema.get("required", [])
        counts["union parameters"] += "anyOf" in parameter or isinstance(parameter.get("type"), list)
