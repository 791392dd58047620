"""What every system is given: the prompt, the two tools and the ledger."""

import json
import os
import time
from functools import cache

from psycopg_pool import ConnectionPool

MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 1024
SYSTEM = "You are a support agent. Look an order up before you refund it."
REFUNDED = "refund issued"
DONE = "The refund has been issued."
LEDGER = "CREATE TABLE ledger (order_id text, amount_cents int, reason text, key text)"

_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
TOOLS = [
    {
        "name": name,
        "description": description,
        "input_schema": {"type": "object", "properties": arguments, "required": list(arguments)},
    }
    for name, description, arguments in (
        ("lookup_order", "Look up an order.", {"order_id": _TEXT}),
        ("refund_order", "Refund an order.", {"order_id": _TEXT, "amount_cents": _NUMBER, "reason": _TEXT}),
    )
]

_RULES = [
    {"name": "Small", "then": "allow", "up_to": "20 USD", "cap": {"total": "50 USD"}},
    {"name": "Large", "then": "review", "over": "500 USD", "approvals": 2},
]
POLICY = {"tools": {"refund_order": {"rules": _RULES}}}
"""Okayed's alone. Its amount rules make every evaluation read the order's running total."""

refund_started_at = {}
"""By order, on the clock of `time.perf_counter`."""


def prompt(order_id, *, lookups=1):
    return f"My mugs arrived damaged, please refund me. order={order_id} lookups={lookups}"


@cache
def ledger():
    return ConnectionPool(os.environ["DATABASE_URL"], min_size=2, max_size=8, kwargs={"autocommit": True}, open=True)


def lookup(order_id):
    items = [{"sku": f"SKU-{n:04}", "name": f"Stoneware mug {n}", "cents": 1400} for n in range(3)]
    return json.dumps({"order_id": order_id, "status": "delivered", "total_cents": 4200, "items": items})


def refund(order_id, amount_cents, reason, key):
    """The key is only recorded, so that a repeat would show."""
    refund_started_at[order_id] = time.perf_counter()
    with ledger().connection() as connection:
        connection.execute("INSERT INTO ledger VALUES (%s, %s, %s, %s)", (order_id, amount_cents, reason, key))
    return REFUNDED


def tool_result(call_id, content):
    return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": content}]}
