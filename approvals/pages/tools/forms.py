"""The small forms of the tools pages."""

from typing import Any, NamedTuple

from django import forms

from approvals import limits
from approvals.pages.tools.fields import CurrencyField
from approvals.policy.document import TOOL_NAME, ToolPolicy
from approvals.values import Json


class Position(NamedTuple):
    label: str
    tone: str
    means: str


POSITIONS = {
    "allow": Position("Automatic", "success", "now runs automatically"),
    "review": Position("Needs approval", "warning", "now needs approval"),
    "block": Position("Blocked", "danger", "is now blocked"),
}
OUTCOMES = [(value, position.label) for value, position in POSITIONS.items()]


def _version(*, required: bool = True) -> forms.IntegerField:
    return forms.IntegerField(min_value=0, max_value=2**31 - 1, required=required)


class ToolForm(forms.Form):
    tool = forms.RegexField(
        TOOL_NAME,
        strip=True,
        label="Name of the tool",
        error_messages={"invalid": "A policy can name a tool only with up to 128 letters, digits and _.:/-"},
    )


class DraftForm(ToolForm):
    based_on = _version(required=False)


class DefaultForm(forms.Form):
    default = forms.ChoiceField(choices=OUTCOMES)


class SwitchForm(ToolForm, DefaultForm):
    based_on = _version()
    confirmed = forms.BooleanField(required=False)


class EmergencyForm(forms.Form):
    switch = forms.ChoiceField(choices=[("review_everything", "Review everything"), ("halted", "Halt")])
    on = forms.BooleanField(required=False)


class ReasonForm(forms.Form):
    reason = forms.CharField(
        max_length=limits.REASON_CHARS,
        widget=forms.Textarea({"rows": 2}),
        help_text="Kept in the audit log, with your name.",
        error_messages={"required": "Say why the policy is changing."},
    )


class OptionalReasonForm(ReasonForm):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["reason"].required = False


class VersionForm(forms.Form):
    version = _version()


class VersionsForm(forms.Form):
    before = _version(required=False)


class CompareForm(forms.Form):
    old = _version()
    new = _version()


class DescriptionForm(forms.Form):
    """What code declares for a tool defined here, for one of an agent that runs elsewhere."""

    subject = forms.CharField(
        required=False,
        max_length=limits.NAME_CHARS,
        label="Subject argument",
        help_text="What a call acts on, such as order_id. Amounts add up for each subject.",
    )
    field = forms.CharField(
        required=False,
        max_length=limits.NAME_CHARS,
        label="Amount argument",
        help_text="Such as amount_cents. Leave it empty if the tool moves no money.",
    )
    unit = forms.ChoiceField(
        required=False,
        label="The agent sends $49.90 as",
        choices=[("", "Choose…"), ("minor", "4990 (cents)"), ("major", "49.90")],
    )
    currency = CurrencyField(required=False, help_text="Such as USD.")
    currency_field = forms.CharField(required=False, max_length=limits.NAME_CHARS, label="Or currency argument")
    editable = forms.CharField(
        required=False, max_length=2_000, label="Arguments a reviewer may edit", help_text="Separate them with commas."
    )

    def __init__(self, data: Any, *, tool: ToolPolicy) -> None:
        initial: Json = {"subject": tool.subject, "editable": ", ".join(tool.editable)}
        if tool.amount:
            initial |= vars(tool.amount) | {"unit": "minor" if tool.amount.minor_units else "major"}
        super().__init__(data, initial=initial)

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        if not data["field"]:
            if data["unit"] or data["currency"] or data["currency_field"]:
                self.add_error("field", "Name the argument that holds the amount, or clear its unit and currency.")
            return
        if not data["unit"]:
            self.add_error("unit", "Choose one: the wrong unit puts every limit out a hundredfold.")
        if bool(data["currency"]) == bool(data["currency_field"]):
            self.add_error("currency", "Give either a currency or the argument that holds it.")

    def description(self) -> Json:
        data = self.cleaned_data
        amount = {name: data[name] or None for name in ("field", "currency", "currency_field")}
        return {
            "subject": data["subject"] or None,
            "amount": amount | {"minor_units": data["unit"] == "minor"} if data["field"] else None,
            "editable": [name.strip() for name in data["editable"].split(",") if name.strip()],
        }
