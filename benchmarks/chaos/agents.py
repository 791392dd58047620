"""The agent that the workers load. Its tools pay by writing to the ledger."""

import os
import time
import uuid

from benchmarks.chaos import ledger
from okayed import Agent, Context, Money, tool

CENTS = Money("cents", currency="USD", minor_units=True)


def _pay(ctx, order, cents, *, idempotent):
    books = ledger.Ledger(os.environ[ledger.VARIABLE])
    call = {"call": uuid.uuid4().hex, "pid": os.getpid(), "key": ctx.idempotency_key, "idempotent": idempotent}
    for stage in ("entered", "paid"):
        books.append(stage=stage, order=order, cents=cents, **call)
        time.sleep(float(os.environ.get("CHAOS_PAUSE", "0.2")))  # The way to the provider, and the way back.
    books.append(stage="left", order=order, cents=cents, **call)
    return "Refunded."


@tool(subject="order", amount=CENTS)
def refund_card(ctx: Context, order: str, cents: int) -> str:
    """Refund to a card. Calling it twice pays twice."""
    return _pay(ctx, order, cents, idempotent=False)


@tool(subject="order", amount=CENTS, idempotent=True)
def refund_wallet(ctx: Context, order: str, cents: int) -> str:
    """Refund to a wallet, once for each key."""
    return _pay(ctx, order, cents, idempotent=True)


refunds = Agent(name="refunds", system="Refund what the customer asks for.", tools=[refund_card, refund_wallet])
