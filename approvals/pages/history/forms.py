"""The history's filters, as they are typed into the form or the address."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Self

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils import timezone

from approvals.display import BADGES
from approvals.errors import Invalid
from approvals.money import currency_code
from approvals.queries.criteria import Bound
from approvals.queries.event_list import KINDS, EventFilters
from approvals.queries.history import Filters
from approvals.states import Status

_SYMBOLS = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR"}
_UNIT = f"[A-Za-z]{{3}}|[{''.join(_SYMBOLS)}]"
_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,3}|\d{1,14})(?:\.\d{1,4})?|\.\d{1,4}"
_BOUND = re.compile(rf"(?P<lead>{_UNIT})?\s*(?P<number>{_NUMBER})\s*(?P<trail>{_UNIT})?")
_OUTCOMES = {
    "": "Any",
    "by_people": "Approved by people",
    "automatic": "Automatic",
    **{status.value: BADGES[status].label for status in Status},
    Status.APPROVED.value: "Approved, yet to run",
}


class BoundField(forms.CharField):
    def clean(self, value: Any) -> Bound | None:
        if not (text := super().clean(value)):
            return None
        if not (found := _BOUND.fullmatch(text)):
            raise forms.ValidationError("Write it like 200, $1,200.50 or 49.90 EUR, with a point before decimals.")
        lead, trail = (_currency(found[place]) for place in ("lead", "trail"))
        # Many currencies share a symbol, as in $49 CAD.
        shared = found["lead"] in _SYMBOLS and trail not in _SYMBOLS.values()
        if lead and trail and lead != trail and not shared:
            raise forms.ValidationError(f"This names both {lead} and {trail}. Give one currency.")
        return Bound(Decimal(found["number"].replace(",", "")), trail or lead)


def _currency(unit: str | None) -> str:
    try:
        return currency_code(_SYMBOLS.get(unit, unit)) if unit else ""
    except Invalid as error:
        raise forms.ValidationError(str(error)) from None


def _day(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        widget=forms.DateInput({"type": "date"}),
        validators=[MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9998, 12, 31))],
    )


def _name(label: str, names: str) -> forms.CharField:
    widget = forms.TextInput({"list": f"{names}-names", "placeholder": "Any", "autocomplete": "off"})
    return forms.CharField(label=label, required=False, max_length=200, widget=widget)


class DaysForm(forms.Form):
    since = _day("From")
    until = _day("To")

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This is before the first day.")

    def or_refuse(self) -> Self:
        """For an address that has no form to show the errors in."""
        for field in self:
            if field.errors:
                raise Invalid(f"{field.label}: {field.errors[0]}")
        return self

    def as_typed(self) -> dict[str, str]:
        typed = {field.name: text for field in self if (text := (field.data or "").strip())}
        return typed | ({"zone": timezone.get_current_timezone_name()} if {"since", "until"} & set(typed) else {})

    def _values(self) -> dict[str, Any]:
        """Days begin and end in the viewer's zone, and the last day is included."""
        values = dict(self.cleaned_data)
        since, until = values.pop("since"), values.pop("until")
        return values | {"since": since and _start(since), "before": until and _start(until + timedelta(days=1))}


class EventForm(DaysForm):
    kind = forms.ChoiceField(required=False, choices={"": "Any"} | {name: kind.label for name, kind in KINDS.items()})
    actor = _name("Who", "actor")

    def filters(self) -> EventFilters:
        return EventFilters(**self._values())


class FilterForm(DaysForm):
    tool = _name("Tool", "tool")
    over = BoundField(
        label="Amount over", required=False, max_length=40, widget=forms.TextInput({"placeholder": "200 or $200"})
    )
    up_to = BoundField(label="Amount up to", required=False, max_length=40)
    outcome = forms.ChoiceField(required=False, choices=_OUTCOMES)
    decider = _name("Decided by", "decider")
    rule = _name("Rule", "rule")
    customer = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Whole ID"}))
    subject = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Whole ID"}))

    def clean(self) -> None:
        super().clean()
        over, up_to = self.cleaned_data.get("over"), self.cleaned_data.get("up_to")
        if not (over and up_to):
            return
        if over.currency and up_to.currency not in ("", over.currency):
            self.add_error("up_to", f"The lower limit is in {over.currency}. Give both in one currency.")
        elif up_to.number <= over.number:
            self.add_error("up_to", "This must be more than the lower limit.")

    def filters(self) -> Filters:
        return Filters(**self._values())


def periods() -> dict[str, tuple[date, date]]:
    """Weeks begin on Monday."""
    today = timezone.localdate()
    monday = today - timedelta(days=today.weekday())
    month_end = today.replace(day=1) - timedelta(days=1)
    return {
        "Today": (today, today),
        "This week": (monday, monday + timedelta(days=6)),
        "Last week": (monday - timedelta(days=7), monday - timedelta(days=1)),
        "Last month": (month_end.replace(day=1), month_end),
    }


def _start(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_current_timezone())
