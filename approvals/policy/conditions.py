"""A rule's `when`: a CEL expression over the call."""

from functools import cached_property, lru_cache

import cel

from approvals.calls import Call

MAX_CHARS = 2_000
"""The CEL parser can crash the process on a very long expression."""


@lru_cache(maxsize=1024)
def parse(expression: str) -> cel.Program:
    if len(expression) > MAX_CHARS:
        raise ValueError(f"a condition may have at most {MAX_CHARS:,} characters")
    return cel.compile(expression)


class Conditions:
    """For one call. Handing its values to the library costs far more than an evaluation, so it is done once."""

    def __init__(self, call: Call) -> None:
        self._call = call

    @cached_property
    def _context(self) -> cel.Context:
        call = self._call
        # An agent's own word must neither meet a rule nor dodge one, so a condition on it cannot be evaluated.
        facts = {} if call.from_elsewhere else {"facts": call.facts}
        return cel.Context({"args": call.arguments, "customer": call.customer, "agent": call.agent} | facts)

    def holds(self, expression: str) -> bool | None:
        """None when the expression cannot be evaluated for this call."""
        try:
            result = parse(expression).execute(self._context)
        except Exception:  # The library raises a different built-in error for each kind of fault.
            return None
        return result if isinstance(result, bool) else None
