"""Tell the customer what came of a refund or a cancellation, from its result alone."""

import re

from okayed.demo.dollars import dollars
from okayed.demo.standin.reading import Step

DECLINED = ("A reviewer declined", "A reviewer has already declined")
AMENDED = "A reviewer changed"
RETURNED = "A reviewer sent"


def explain(step: Step) -> str:
    order_id, refund = step.arguments["order_id"], step.tool == "refund_order"
    if not step.failed:
        return _refunded(step) if refund else f"Done. {order_id} is cancelled, and you will not be charged for it."

    what = f"the refund for {order_id}" if refund else f"cancelling {order_id}"
    so = "nothing was refunded" if refund else "the order stands"
    if step.result.startswith(DECLINED):
        return f"I’m sorry, a supervisor declined {what}, so {so}.{_reason(step)}"
    if step.result.startswith(RETURNED):
        return f"A supervisor sent my request back, and so far {so}.{_reason(step)} How would you like to go on?"
    if step.result.startswith("Nobody decided"):
        return f"I’m sorry, no supervisor got to {what} in time, so {so}. It expired, and was not declined."
    if step.result.startswith("This call is not permitted"):
        return f"I’m sorry, the shop’s policy does not allow {what}, so {so}."
    cause = step.result.rpartition("\n")[2].partition(" Do not retry")[0]
    return f"I’m sorry, that did not go through, so {so}. {cause}"


def _refunded(step: Step) -> str:
    order_id = step.arguments["order_id"]
    if not step.result.endswith("}"):
        return f"A supervisor has confirmed that the refund for {order_id} went through."
    paid, asked = step.data["amount_cents"], step.arguments["amount_cents"]
    done = f"I’ve refunded {dollars(paid)} for {order_id} to your card. Your reference is {step.data['refund_id']}."
    if paid != asked:
        return f"A supervisor changed the amount from {dollars(asked)} to {dollars(paid)}.{_reason(step)} {done}"
    # The result does not say whether a person or a rule approved it.
    return f"Good news, that’s approved! {done}"


def _reason(step: Step) -> str:
    found = re.search(r"Reason: (.+)\n(?:Do not retry|You may propose|That is the reviewer)", step.result, re.DOTALL)
    return f" They said: “{found[1].rstrip('.')}.”" if found else ""
