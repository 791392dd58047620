"""A rule's `when`: a CEL expression over the call."""

from functools import lru_cache

import cel

from approvals.calls import Call

MAX_CHARS = 2_000
"""The CEL parser can crash the process on a very long expression."""


@lru_cache(maxsize=1024)
def parse(expression: str) -> cel.Program:
    if len(expression) > MAX_CHARS:
        raise ValueError(f"a condition may have at most {MAX_CHARS:,} characters")
    return cel.compile(expression)


def holds(expression: str, call: Call) -> bool | None:
    """None when the expression cannot be evaluated for this call."""
    names = {"args": call.arguments, "facts": call.facts, "customer": call.customer, "agent": call.agent}
    try:
        result = parse(expression).execute(names)
    except Exception:  # The library raises a different built-in error for each kind of fault.
        return None
    return result if isinstance(result, bool) else None
