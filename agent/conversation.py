"""A run's entries, read without regard to its provider."""

from collections.abc import Sequence
from itertools import zip_longest

from agent.models import Entry, Run, Speaker
from agent.providers import provider_for
from agent.tools import Context, Turn

QUOTED_MESSAGES = 3


def turns(run: Run, entries: Sequence[Entry]) -> tuple[Turn, ...]:
    """What the customer and the assistant said to each other."""
    provider = provider_for(run.setup.model)
    said = []
    for entry, following in zip_longest(entries, entries[1:]):
        if following and following.speaker == Speaker.CORRECTION:
            continue  # The customer never saw this answer.
        if entry.speaker == Speaker.CUSTOMER:
            said.append(Turn("customer", entry.content))
        elif entry.speaker == Speaker.NOTICE:
            said.append(Turn("assistant", entry.content))
        elif entry.speaker == Speaker.ASSISTANT and (text := provider.text(entry.content)):
            said.append(Turn("assistant", text))
    return tuple(said)


def context(run: Run, entries: Sequence[Entry], *, key: str, amended: bool = False) -> Context:
    return Context(
        customer=run.customer or None,
        run_id=str(run.id),
        idempotency_key=key,
        amended=amended,
        transcript=turns(run, entries),
    )


def quotes(run: Run, entries: Sequence[Entry]) -> dict[str, list[str]]:
    """For the card. The customer's last message alone is often just "yes"."""
    said = turns(run, entries)
    return {
        "customer": [turn.text for turn in said if turn.role == "customer"][-QUOTED_MESSAGES:],
        "agent": [turn.text for turn in said if turn.role == "assistant"][-1:],
    }
