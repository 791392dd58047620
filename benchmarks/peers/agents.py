"""The workload's agent, as a user of Okayed would write it."""

from benchmarks.peers import workload
from okayed import Agent, Context, Money, tool


@tool(read_only=True)
def lookup_order(order_id: str) -> str:
    """Look up an order."""
    return workload.lookup(order_id)


@tool(subject="order_id", amount=Money("amount_cents", currency="USD", minor_units=True))
def refund_order(ctx: Context, order_id: str, amount_cents: int, reason: str) -> str:
    """Refund an order."""
    return workload.refund(order_id, amount_cents, reason, ctx.idempotency_key)


support = Agent(
    name="support",
    model=workload.MODEL,
    max_tokens=workload.MAX_TOKENS,
    max_turns=100,
    system=workload.SYSTEM,
    tools=[lookup_order, refund_order],
)
