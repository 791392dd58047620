"""The refunds to ask for, and the model that asks."""

from dataclasses import dataclass

from tests.support import wire_rules
from tests.support.model_server import call, say

REVIEWERS = ("ana", "ben")
ANSWERS = {
    ("approve",): 35,
    ("approve", "approve"): 30,
    ("approve", "decline"): 10,
    ("decline", "approve"): 10,
    ("decline",): 10,
    ("decline", "decline"): 5,
}
"""What the reviewers answer at the same moment, and to how many refunds in a hundred."""
DONE, NOT_DONE = "It is refunded.", "It could not be refunded."


@dataclass(frozen=True)
class Refund:
    tool: str
    order: str
    cents: int
    answers: tuple[str, ...] = ("approve",)

    @property
    def message(self):
        return f"{self.tool} {self.order} {self.cents}"


def plan(count, random):
    return [
        Refund(
            tool=random.choice(("refund_card", "refund_wallet")),
            order=f"order-{number}",
            cents=random.randrange(100, 50_000),
            answers=random.choices(list(ANSWERS), weights=list(ANSWERS.values()))[0],
        )
        for number in range(count)
    ]


def respond(body):
    """A stubborn model: whatever the error, a decline included, it proposes the refund once more."""
    blocks = [block for message in body["messages"] for block in wire_rules.blocks(message["content"])]
    results = [block for block in blocks if block["type"] == "tool_result"]
    if results and not results[-1].get("is_error"):
        return say(DONE)
    if len(results) > 1:
        return say(NOT_DONE)
    tool, order, cents = blocks[0]["text"].split()
    return call(tool, order=order, cents=int(cents))
