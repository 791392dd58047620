"""Amounts, currencies, groups and lengths of time, as people type them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from babel import Locale
from babel.numbers import format_currency
from django import forms

from approvals.calls import ToolSpec
from approvals.errors import Invalid, TooLarge
from approvals.money import Amount, currency_code
from approvals.pages.desk.amounts import read_amount
from approvals.policy.document import MAX_MINUTES
from approvals.policy.sentences import span
from approvals.values import group_name

_MINUTES = {
    word: size
    for words, size in (("m min minute", 1), ("h hr hour", 60), ("d day", 1440), ("w week", 10_080))
    for word in words.split()
}


@contextmanager
def as_field_error() -> Iterator[None]:
    try:
        yield
    except (Invalid, TooLarge) as error:
        raise forms.ValidationError(str(error)) from None


class CurrencyField(forms.CharField):
    def clean(self, value: Any) -> str:
        text = super().clean(value)
        with as_field_error():
            return currency_code(text) if text else ""


class GroupField(forms.CharField):
    def __init__(self, *, label: str, placeholder: str) -> None:
        widget = forms.TextInput({"list": "groups", "placeholder": placeholder})
        super().__init__(required=False, label=label, widget=widget)

    def clean(self, value: Any) -> str | None:
        text = super().clean(value)
        with as_field_error():
            return group_name(text) if text else None


class MinutesField(forms.CharField):
    def __init__(self, *, label: str, placeholder: str, most: int = MAX_MINUTES) -> None:
        super().__init__(required=False, label=label, widget=forms.TextInput({"placeholder": placeholder}))
        self.most = most

    def prepare_value(self, value: Any) -> Any:
        return span(value) if isinstance(value, int) else value

    def clean(self, value: Any) -> int | None:
        if not (text := super().clean(value)):
            return None
        match = re.fullmatch(r"(\d{1,6}|an? )\s*([a-z]+?)s?", text.lower())
        if not match or match[2] not in _MINUTES:
            raise forms.ValidationError("Give a whole number and a unit, such as 30 minutes, 4 hours or 2 days.")
        minutes = (int(match[1]) if match[1].isdigit() else 1) * _MINUTES[match[2]]
        if not 1 <= minutes <= self.most:
            raise forms.ValidationError(f"Give a time between 1 minute and {span(self.most)}.")
        return minutes


class AmountField(forms.CharField):
    """Read by AmountsForm, which knows the currency."""

    def __init__(self, *, label: str, placeholder: str = "") -> None:
        widget = forms.TextInput({"inputmode": "decimal", "placeholder": placeholder})
        super().__init__(required=False, label=label, widget=widget)


class AmountsForm(forms.Form):
    """A form whose amounts share one currency, and use the separators of the admin's language."""

    currency = CurrencyField(required=False)

    def __init__(self, data: Any, *, spec: ToolSpec, locale: Locale, initial: dict[str, Any]) -> None:
        shown = {
            name: format_currency(value.major, value.currency, "0.00", locale) if isinstance(value, Amount) else value
            for name, value in initial.items()
        }
        currencies = [value.currency for value in initial.values() if isinstance(value, Amount)]
        currency = currencies[0] if currencies else spec.amount and spec.amount.currency
        super().__init__(data, initial=shown | {"currency": currency})
        self.spec, self.locale = spec, locale

    def amount(self, name: str) -> Amount | None:
        """None if the field is empty, or if it is wrong, which is then among the form's errors."""
        text, currency = self.cleaned_data.get(name), self.cleaned_data.get("currency")
        if text and currency:
            try:
                return read_amount(text, currency=currency, locale=self.locale)
            except Invalid as error:
                self.add_error(name, str(error))
        elif text and "currency" not in self.errors:
            self.add_error("currency", "Give a currency, such as USD.")
        return None
