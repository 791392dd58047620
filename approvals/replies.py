"""What the model is told about a request."""

from approvals.values import Json, dumps

DO_NOT_RETRY = "Do not retry this call, and do not try to reach the same result another way."

BLOCKED = f"This call is not permitted by policy and was not executed. {DO_NOT_RETRY} Tell the customer."
REPEATED = f"A reviewer has already declined this, so it was not executed and nobody was asked again. {DO_NOT_RETRY}"
EXPIRED = f"Nobody decided on this call in time, so it was not executed. It was not declined. {DO_NOT_RETRY}"
UNUSED = f"The approval for this call was not used in time, so it was not executed. {DO_NOT_RETRY}"
CANCELLED = f"This call was cancelled and was not executed. {DO_NOT_RETRY}"
UNSETTLED = f"The facts behind this call kept changing, so it was not executed. {DO_NOT_RETRY}"
DID_NOT_HAPPEN = f"This call was interrupted, and a person has confirmed that it had no effect. {DO_NOT_RETRY}"
HAPPENED = "This call was interrupted and its output was lost, but a person has confirmed that it took effect."


def declined(reason: str) -> str:
    return f"A reviewer declined this call, so it was not executed. Reason: {reason}\n{DO_NOT_RETRY} Tell the customer."


def returned(reason: str) -> str:
    return (
        f"A reviewer sent this call back, so it was not executed. Reason: {reason}\n"
        "You may propose a changed call that answers this; a person will review it."
    )


def amendment(proposed: Json, arguments: Json, reason: str) -> str:
    changes = "; ".join(
        f"{name} from {dumps(proposed.get(name))} to {dumps(value)}"
        for name, value in arguments.items()
        if dumps(proposed.get(name)) != dumps(value)
    )
    return (
        f"A reviewer changed this call: {changes or 'no net change'}.{f' Reason: {reason}' if reason else ''}\n"
        "That is the reviewer's decision. Do not pursue the rest with another call, and tell the customer what changed."
    )
