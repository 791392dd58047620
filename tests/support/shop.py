"""A small agent whose tools the tests can watch and steer."""

from okayed import Agent, Context, Money, ToolError, tool

CENTS = Money("amount_cents", currency="USD", minor_units=True)


class Shop:
    def __init__(self):
        self.reset()

    def reset(self):
        self.paid = []
        """(tool, order_id, amount_cents) of each payment, in order."""
        self.keys = []
        """The idempotency key of each attempt."""
        self.facts = {"Order total": "$640.00"}
        self.refusal = None
        """Set it, and the check refuses with this text."""
        self.before_paying = self.after_paying = self.on_lookup = lambda: None

    def pay(self, name, ctx, order_id, amount_cents, *, once=False):
        self.before_paying()
        repeated = ctx.idempotency_key in self.keys
        self.keys.append(ctx.idempotency_key)
        if not (once and repeated):
            self.paid.append((name, order_id, amount_cents))
        self.after_paying()
        return {"refunded": amount_cents}


shop = Shop()


@tool(read_only=True, timeout=2)
def lookup_order(order_id: str) -> object:
    """Look up an order."""
    return shop.on_lookup() or {"order_id": order_id, "total_cents": 64000}


@tool(subject="order_id", amount=CENTS, editable=["amount_cents"], timeout=2)
def refund_order(ctx: Context, order_id: str, amount_cents: int, reason: str = "damaged") -> dict:
    """Refund an order. Calling it twice pays twice."""
    return shop.pay("refund_order", ctx, order_id, amount_cents)


@refund_order.check
def refundable() -> dict[str, str]:
    if shop.refusal:
        raise ToolError(shop.refusal)
    return shop.facts


@tool(subject="order_id", amount=CENTS, idempotent=True, timeout=2)
def issue_credit(ctx: Context, order_id: str, amount_cents: int) -> dict:
    """Give store credit, once for each key."""
    return shop.pay("issue_credit", ctx, order_id, amount_cents, once=True)


support = Agent(name="support", system="Help the customer.", tools=[lookup_order, refund_order, issue_credit])
