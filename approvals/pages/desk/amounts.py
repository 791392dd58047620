"""Read an amount as a reviewer types it."""

import re
from decimal import Decimal

from babel import Locale, UnknownLocaleError
from babel.numbers import NumberFormatError, format_decimal, get_currency_precision, get_currency_symbol, parse_decimal

from approvals.errors import Invalid
from approvals.money import Amount

_DIGITS = re.compile(r"[0-9.,'\u2019\s]{1,30}")


def locale_of(accept_language: str) -> Locale:
    try:
        return Locale.parse(re.split("[,;]", accept_language)[0].strip(), sep="-")
    except (ValueError, UnknownLocaleError):
        return Locale("en", "US")


def read_amount(text: str, *, currency: str, locale: Locale) -> Amount:
    """Separators mean what they mean in the locale. One in a place where the locale has none is refused."""
    number = text.upper()
    signs = {currency, get_currency_symbol(currency, locale), get_currency_symbol(currency, "en_US")}
    for sign in sorted(signs, key=len, reverse=True):
        number = number.replace(sign.upper(), "")
    number = number.strip()

    places = get_currency_precision(currency)
    example = format_decimal(Decimal("1249.9"), format=f"0.{'0' * places}" if places else "0", locale=locale)
    if not _DIGITS.fullmatch(number):
        raise Invalid(f"Type an amount in {currency}, such as {example}.")
    try:
        return Amount.of(parse_decimal(number, locale=locale, strict=True), currency)
    except NumberFormatError:
        raise Invalid(f"“{text}” could be read in more than one way. Write it like {example}.") from None
