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
from approvals.pages.desk.amounts import read_amount
from approvals.pages.desk.edits import amount_is_editable, changed_arguments, edits_of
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
        context |= {"amending": True, "edits": edits_of(request, context["typed"])}
        if answer == "amend":
            return False
        arguments = _amendment(request, given["amount"], locale, context)
        if answer == "review_amount":
            if not arguments:
                raise Invalid("Nothing is changed yet. To approve it as it is, cancel.")
            context["confirming"] = True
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


def _amendment(request: Request, amount_text: str, locale: Locale, context: Json) -> Json:
    """The arguments that differ. An amount left blank stays as it is, if something else is changed."""
    if not request.tool_spec.editable:
        raise Invalid("Nothing in this request can be changed.")
    arguments = changed_arguments(request, context["edits"])
    money = request.tool_spec.amount
    if money and amount_is_editable(request) and (amount_text or not arguments):
        amount = read_amount(amount_text, currency=request.currency, locale=locale)
        if amount != request.amount:
            context["new_amount"] = amount
            arguments[money.field] = money.write(amount, like=request.arguments[money.field])
    return arguments
