"""Anthropic's Messages API: a scripted reply in its form. Its rules are in `wire_rules`."""

import secrets

from tests.support import wire_rules

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}

check = wire_rules.check


def render(body, reply):
    content = [{"type": "thinking", "thinking": ""}, *reply.blocks] if reply.thinking else reply.blocks
    return {
        "id": f"msg_{secrets.token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": wire_rules.sign(body, content),
        "stop_reason": reply.stop,
        "stop_sequence": None,
        "usage": {"input_tokens": 100, "output_tokens": 20},
    }


def error(status, message):
    return {"type": "error", "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": message}}


def results(body):
    content = (block for message in body["messages"] for block in wire_rules.blocks(message["content"]))
    return [block for block in content if block["type"] == "tool_result"]
