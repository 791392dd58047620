"""Dollar amounts, written for people and read back from their words."""

import re
from decimal import Decimal

from approvals.money import Amount

NUMBER = r"(?<![\w.,-])(\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(\.\d{1,2})?(?![.,]?\d)"
_AMOUNT = re.compile(rf"(?:\$|\bUSD) ?{NUMBER}|{NUMBER} ?(?:\$|USD\b|dollars?\b|bucks\b)", re.IGNORECASE)


def dollars(cents: int) -> str:
    return str(Amount(cents, "USD"))


def cents_of(match: re.Match[str]) -> int:
    return int(Decimal("".join(match.groups("")).replace(",", "")) * 100)


def amounts_in(text: str) -> list[int]:
    """In cents. Only numbers marked as dollars count."""
    return [cents_of(match) for match in _AMOUNT.finditer(text)]
