"""Turn the card's form into an action, or into the next question of an amendment."""

from dataclasses import dataclass, field

from babel import Locale
from django import forms
from django.http import QueryDict

from approvals.actions.decide import decide
from approvals.actions.holds import lift_hold
from approvals.actions.outcomes import resolve_unknown
from approvals.actors import Actor
from approvals.errors import Conflict, Invalid, Refused
from approvals.models import Answer, Request
from approvals.money import Amount
from approvals.pages.desk.amounts import read_amount
from approvals.values import Json

_NOUNS = {
    "approve": "approval",
    "decline": "decline",
    "return": "send back",
    "amend": "change",
    "review_amount": "change",
    "approve_amount": "change",
    "happened": "answer",
    "did_not_happen": "answer",
    "lift_hold": "answer",
}


class AnswerForm(forms.Form):
    answer = forms.ChoiceField(choices=_NOUNS)
    revision = forms.IntegerField(min_value=1, max_value=2**31 - 1)
    reason = forms.CharField(required=False)
    note = forms.CharField(required=False)
    lift_reason = forms.CharField(required=False)
    amount = forms.CharField(required=False, max_length=100)
    viewed_ms = forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1)


@dataclass
class Outcome:
    applied: bool = False
    stay: bool = False
    """Even once it is applied, the same card stays open."""
    status: int = 200
    context: Json = field(default_factory=dict)
    """For the card, when it is shown again."""


def answer_request(*, actor: Actor, request: Request, data: QueryDict, locale: Locale) -> Outcome:
    form = AnswerForm(data)
    outcome = Outcome(context={"typed": data})
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        return Outcome(status=Invalid.status, context={"typed": data, "problem": f"{name}: {errors[0]}"})
    if form.cleaned_data["answer"] == "lift_hold":
        return _lift(actor, request, data, form.cleaned_data["lift_reason"])
    try:
        outcome.applied = _carry_out(actor, request, form.cleaned_data, locale, outcome.context)
    except Invalid as refusal:
        outcome.status = refusal.status
        outcome.context |= {"problem": str(refusal)}
    except Refused as refusal:
        outcome.status = refusal.status
        outcome.context = {
            "typed": data,
            "refusal": str(refusal),
            "not_applied": _NOUNS[form.cleaned_data["answer"]],
            "revision_seen": form.cleaned_data["revision"],
        }
    return outcome


def _lift(actor: Actor, request: Request, data: QueryDict, reason: str) -> Outcome:
    try:
        lift_hold(actor=actor, request_id=request.id, reason=reason)
    except Refused as refusal:
        return Outcome(status=refusal.status, context={"typed": data, "problem": str(refusal)})
    return Outcome(applied=True, stay=True)


def _carry_out(actor: Actor, request: Request, given: Json, locale: Locale, context: Json) -> bool:
    answer, arguments = given["answer"], None
    if answer in ("happened", "did_not_happen"):
        resolve_unknown(actor=actor, request_id=request.id, happened=answer == "happened", note=given["note"])
        return True

    if answer in ("amend", "review_amount", "approve_amount"):
        if answer != "approve_amount" and given["revision"] != request.revision:
            raise Conflict("This request changed. Look at it again.")
        context["amending"] = True
        if answer == "amend":
            return False
        amount, arguments = _amendment(request, given["amount"], locale)
        if answer == "review_amount":
            context["new_amount"] = amount
            return False
        answer = Answer.APPROVE

    decide(
        actor=actor,
        request_id=request.id,
        answer=Answer(answer),
        revision=given["revision"],
        reason=given["reason"],
        note=given["note"],
        arguments=arguments,
        viewed_ms=given["viewed_ms"],
    )
    return True


def _amendment(request: Request, text: str, locale: Locale) -> tuple[Amount, Json]:
    money = request.tool_spec.amount
    if money is None or request.amount is None:
        raise Invalid("This request has no amount to change.")
    amount = read_amount(text, currency=request.currency, locale=locale)
    return amount, {money.field: money.write(amount, like=request.arguments[money.field])}
