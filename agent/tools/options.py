"""The options of a tool, checked against its arguments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Self, TypedDict

from agent.tools.errors import DefinitionError
from agent.tools.schemas import Schema
from approvals.calls import ToolSpec
from approvals.money import Money

DEFAULT_TIMEOUT = 30
LONGEST_TIMEOUT = 86_400

_WINDOWS = {
    "second": timedelta(seconds=1),
    "minute": timedelta(minutes=1),
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
}


class Options(TypedDict, total=False):
    read_only: bool
    subject: str | None
    amount: Money | None
    editable: Sequence[str]
    idempotent: bool
    timeout: float
    rate_limit: str | None
    untrusted: bool
    after_untrusted: Literal["review", "refuse"]


@dataclass(frozen=True)
class RateLimit:
    """How often a tool may be called for one customer."""

    calls: int
    window: timedelta

    @classmethod
    def parse(cls, text: object) -> Self:
        found = re.fullmatch(rf"\s*([1-9][0-9]{{0,8}})\s*/\s*({'|'.join(_WINDOWS)})\s*", str(text).lower())
        if not found:
            raise DefinitionError(f'rate_limit must look like "5/minute" (second, minute, hour or day), not {text!r}.')
        return cls(int(found[1]), _WINDOWS[found[2]])

    def __str__(self) -> str:
        units = {window: unit for unit, window in _WINDOWS.items()}
        unit = units.get(self.window, f"{self.window.total_seconds():g} seconds")
        return f"{self.calls} {'call' if self.calls == 1 else 'calls'} per {unit}"


def check_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise DefinitionError("the name must be 1 to 64 ASCII letters, digits, underscores or hyphens.")
    return name


def check_timeout(seconds: object) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds <= LONGEST_TIMEOUT:
        raise DefinitionError(f"timeout must be seconds, above 0 and at most {LONGEST_TIMEOUT}, not {seconds!r}.")
    return seconds


def check_after_untrusted(choice: object) -> str:
    if choice not in ("review", "refuse"):
        raise DefinitionError(f'after_untrusted must be "review" or "refuse", not {choice!r}.')
    return str(choice)


def make_spec(name: str, options: Options, schema: Schema) -> ToolSpec:
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise DefinitionError(f"{unknown[0]} is not an option. The options are {', '.join(Options.__annotations__)}.")
    for flag in ("read_only", "idempotent", "untrusted"):
        # read_only="false" is truthy, and would open the gate.
        if not isinstance(value := options.get(flag, False), bool):
            raise DefinitionError(f"{flag} must be True or False, not {value!r}.")
    editable = options.get("editable", ())
    if not isinstance(editable, list | tuple):
        raise DefinitionError(f'editable must be a list of argument names, such as ["amount"], not {editable!r}.')
    for argument in editable:
        _check_argument("editable", argument, schema)
    if (subject := options.get("subject")) is not None:
        _check_argument("subject", subject, schema)
    if (amount := options.get("amount")) is not None:
        _check_amount(amount, schema)
    return ToolSpec(
        name=name,
        read_only=options.get("read_only", False),
        idempotent=options.get("idempotent", False),
        subject=subject,
        amount=amount,
        editable=tuple(dict.fromkeys(editable)),
    )


def _check_argument(option: str, argument: object, schema: Schema) -> None:
    if argument not in schema.names:
        known = ", ".join(schema.names) or "none"
        raise DefinitionError(f"{option} names {argument!r}, which is not an argument (its arguments: {known}).")


def _check_amount(amount: object, schema: Schema) -> None:
    if not isinstance(amount, Money):
        example = 'Money("amount_cents", currency="USD", minor_units=True)'
        raise DefinitionError(f"amount must be a Money, such as {example}, not {amount!r}.")
    if not isinstance(amount.minor_units, bool):
        raise DefinitionError(f"minor_units must be True or False, not {amount.minor_units!r}.")
    _check_argument("amount", amount.field, schema)
    if not schema.is_numeric(amount.field):
        raise DefinitionError(f"amount names {amount.field!r}, which is not a number. Use int, Decimal or float.")
    if amount.currency_field is not None:
        _check_argument("currency_field", amount.currency_field, schema)
