"""The test box: an imagined call."""

from typing import Any

from babel import Locale
from django import forms

from approvals import limits
from approvals.calls import Call
from approvals.pages.tools.drafts import Draft
from approvals.pages.tools.fields import AmountField, AmountsForm, as_field_error
from approvals.policy.evaluation import Verdict
from approvals.policy.trial import try_call
from approvals.values import Json, check_arguments


class ObjectField(forms.JSONField):
    def __init__(self, *, label: str, example: str) -> None:
        widget = forms.Textarea({"rows": 2, "class": "mono", "placeholder": example})
        self._advice = f"Write a JSON object, such as {example}."
        super().__init__(required=False, label=label, widget=widget, error_messages={"invalid": self._advice})

    def prepare_value(self, value: Any) -> Any:
        return "" if value is None else super().prepare_value(value)

    def clean(self, value: Any) -> Json:
        parsed = super().clean(value) or {}
        if not isinstance(parsed, dict):
            raise forms.ValidationError(self._advice)
        with as_field_error():
            return check_arguments(parsed)


class TrialForm(AmountsForm):
    total = AmountField(label="Amount")
    earlier = AmountField(label="Earlier in 24 hours", placeholder="0")
    arguments = ObjectField(label="Other arguments", example='{"reason": "damaged"}')
    facts = ObjectField(label="Facts", example='{"Status": "delivered"}')
    customer = forms.CharField(required=False, max_length=limits.NAME_CHARS)
    agent = forms.CharField(required=False, max_length=limits.NAME_CHARS)

    verdict: Verdict | None = None

    def __init__(self, data: Any, *, draft: Draft, locale: Locale) -> None:
        agent = draft.listing.agents[0] if draft.listing and draft.listing.agents else ""
        super().__init__(data, spec=draft.spec, locale=locale, initial={"customer": "example", "agent": agent})
        self.draft = draft

    def clean(self) -> None:
        amount, earlier = self.amount("total"), self.amount("earlier")
        if self.errors:
            return
        data, spec = self.cleaned_data, self.spec
        arguments = ({spec.subject: "example"} if spec.subject else {}) | data["arguments"]
        if spec.amount and amount:
            arguments[spec.amount.field] = spec.amount.write(amount, like=0)
            if spec.amount.currency_field:
                arguments[spec.amount.currency_field] = amount.currency
        facts = {name: str(value) for name, value in data["facts"].items()}
        call = Call(
            spec=spec,
            arguments=arguments,
            facts=facts,
            customer=data["customer"],
            agent=data["agent"],
            from_elsewhere=self.draft.listing is None,
        )
        with as_field_error():
            self.verdict = try_call(self.draft.tool, call, earlier_minor=earlier.minor if earlier else 0)
