"""The floor: the Anthropic SDK in a loop. A pause lives in memory, and nothing is durable."""

from anthropic import Anthropic

from benchmarks.peers import workload

REQUEST = {
    "model": workload.MODEL,
    "max_tokens": workload.MAX_TOKENS,
    "system": workload.SYSTEM,
    "tools": workload.TOOLS,
}
client = Anthropic()


def ask(messages):
    return client.messages.create(**REQUEST, messages=messages).content[0].to_dict()


def start(order_id, prompt):
    messages = [{"role": "user", "content": prompt}]
    while True:
        block = ask(messages)
        messages.append({"role": "assistant", "content": [block]})
        if block["name"] == "refund_order":
            return messages
        messages.append(workload.tool_result(block["id"], workload.lookup(**block["input"])))


def approve(messages):
    [call] = messages[-1]["content"]
    return ask([*messages, workload.tool_result(call["id"], workload.refund(**call["input"], key=None))])["text"]
