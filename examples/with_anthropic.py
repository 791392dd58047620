"""A tool loop on the plain Anthropic SDK, whose refunds wait for a person."""

import sys

from anthropic import Anthropic, beta_tool
from anthropic.types import ToolResultBlockParam, ToolUseBlock

from okayed_client import Denied, Okayed

okayed = Okayed()


@beta_tool
@okayed.gate
def refund(order_id: str, cents: int) -> str:
    """Refund part or all of an order."""
    print(f"Paying {cents} cents back on {order_id}")
    return f"Refunded {cents} cents."


def run(call: ToolUseBlock) -> ToolResultBlockParam:
    try:
        return {"type": "tool_result", "tool_use_id": call.id, "content": refund.call(call.input)}
    except Denied as denial:
        return {"type": "tool_result", "tool_use_id": call.id, "content": str(denial), "is_error": True}


claude = Anthropic()
messages = [{"role": "user", "content": sys.argv[1]}]

with okayed.conversation("ticket-1", customer="ada"):
    while True:
        reply = claude.messages.create(
            model="claude-sonnet-5-6", max_tokens=4096, tools=[refund.to_dict()], messages=messages
        )
        if reply.stop_reason != "tool_use":
            break
        results = [run(block) for block in reply.content if block.type == "tool_use"]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]

print(*(block.text for block in reply.content if block.type == "text"))
