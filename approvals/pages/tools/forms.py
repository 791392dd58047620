"""The three-way switch, as a form."""

from typing import NamedTuple

from django import forms

from approvals.policy.document import TOOL_NAME


class Position(NamedTuple):
    label: str
    tone: str
    means: str


POSITIONS = {
    "allow": Position("Automatic", "success", "now runs automatically"),
    "review": Position("Needs approval", "warning", "now needs approval"),
    "block": Position("Blocked", "danger", "is now blocked"),
}


class SwitchForm(forms.Form):
    tool = forms.RegexField(
        TOOL_NAME, error_messages={"invalid": "A policy can name a tool only with up to 128 letters, digits and _.:/-"}
    )
    default = forms.ChoiceField(choices=[(value, position.label) for value, position in POSITIONS.items()])
    based_on = forms.IntegerField(min_value=0)
    confirmed = forms.BooleanField(required=False)
