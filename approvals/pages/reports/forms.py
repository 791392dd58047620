"""A report's period and a sample's settings, as they are typed into the form or the address."""

from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import QueryDict
from django.utils import timezone

from approvals import limits
from approvals.pages.history.forms import DaysForm

DEFAULT_DAYS = 30
DEFAULT_SIZE = 25


class PeriodForm(DaysForm):
    def __init__(self, query: QueryDict) -> None:
        given = DaysForm(query)
        until = (given.is_valid() and given.cleaned_data["until"]) or timezone.localdate()
        since = until - timedelta(days=DEFAULT_DAYS - 1)
        super().__init__({"since": query.get("since") or str(since), "until": query.get("until") or str(until)})

    def moments(self) -> tuple[datetime, datetime]:
        """When the first day begins and when the last one is over."""
        values = self._values()
        return values["since"], values["before"]

    def clean(self) -> None:
        super().clean()
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and (until - since).days >= limits.REPORT_DAYS:
            self.add_error("since", f"A report covers at most {limits.REPORT_DAYS} days.")


class ZoneField(forms.CharField):
    def clean(self, value: Any) -> ZoneInfo:
        try:
            return ZoneInfo(super().clean(value))
        except (KeyError, ValueError, OSError):
            raise forms.ValidationError("“zone” in this address must be a time zone, such as Europe/Paris.") from None


class SampleForm(forms.Form):
    size = forms.IntegerField(label="Sample size", min_value=1, max_value=limits.SAMPLE_SIZE)
    seed = forms.SlugField(
        max_length=64, error_messages={"invalid": "Use only A to Z, digits, hyphens and underscores."}
    )
    through = forms.IntegerField(
        min_value=1,
        max_value=2**63 - 1,
        widget=forms.HiddenInput,
        error_messages=dict.fromkeys(
            ("invalid", "min_value", "max_value"), "“through” in this address must be the number of an event."
        ),
    )
    zone = ZoneField(widget=forms.HiddenInput)
