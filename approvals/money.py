"""Exact amounts of money, and how a tool declares the one in its arguments."""

from dataclasses import KW_ONLY, dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

from babel import Locale
from babel.numbers import format_currency, get_currency_precision, list_currencies

from approvals import limits
from approvals.errors import Invalid
from approvals.values import Json

CURRENCIES = frozenset(list_currencies())
_parse_locale = lru_cache(Locale.parse)


def currency_code(text: object) -> str:
    code = str(text).strip().upper()
    if code not in CURRENCIES:
        raise Invalid(f"{text!r} is not a currency. Use an ISO 4217 code such as USD.")
    return code


@dataclass(frozen=True)
class Amount:
    minor: int
    currency: str

    @classmethod
    def of(cls, number: object, currency: str, *, minor_units: bool = False) -> Self:
        """Never rounds: a number that the currency cannot express is refused."""
        try:
            value = Decimal(str(number))
        except InvalidOperation:
            raise Invalid(f"{number!r} is not an amount.") from None
        if not value.is_finite() or abs(value.adjusted()) > 30:
            raise Invalid(f"{number} is out of range for an amount.")
        places = 0 if minor_units else get_currency_precision(currency)
        minor = Fraction(value) * 10**places
        if minor.denominator != 1:
            expected = f"at most {places} decimal places" if places else "a whole number"
            raise Invalid(f"{number} is not an exact amount of {currency}: expected {expected}.")
        if abs(minor) > limits.MINOR_UNITS:
            raise Invalid(f"{number} is out of range for an amount.")
        return cls(int(minor), currency)

    @property
    def major(self) -> Decimal:
        return Decimal(self.minor).scaleb(-get_currency_precision(self.currency))

    def format(self, locale: str = "en_US") -> str:
        return format_currency(self.major, self.currency, locale=_parse_locale(locale))

    def __str__(self) -> str:
        return self.format()


@dataclass(frozen=True)
class Money:
    """Names the argument that holds a call's amount, with its unit and currency."""

    field: str
    _: KW_ONLY
    minor_units: bool
    currency: str | None = None
    currency_field: str | None = None

    def __post_init__(self) -> None:
        if (self.currency is None) == (self.currency_field is None):
            raise ValueError(f"The amount in {self.field!r} needs exactly one of currency and currency_field.")
        if self.currency is not None and self.currency not in CURRENCIES:
            raise ValueError(f"The amount in {self.field!r} needs an ISO 4217 code such as USD, not {self.currency!r}.")

    def read(self, arguments: Json) -> Amount | None:
        """None when the arguments leave the amount or its currency out."""
        number = arguments.get(self.field)
        currency = arguments.get(self.currency_field) if self.currency_field else self.currency
        if number is None or currency is None:
            return None
        try:
            return Amount.of(number, currency_code(currency), minor_units=self.minor_units)
        except Invalid as error:
            raise Invalid(f"{self.field}: {error}") from None

    def write(self, amount: Amount, *, like: object) -> Any:
        """The amount as this argument's value, in the JSON type that it had."""
        number = Decimal(amount.minor) if self.minor_units else amount.major
        if isinstance(like, str):
            return str(number)
        return int(number) if number == int(number) else float(number)
