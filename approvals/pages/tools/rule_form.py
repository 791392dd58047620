"""One rule, as a form."""

from typing import Any

from babel import Locale
from django import forms

from approvals.actors import Actor
from approvals.pages.tools.drafts import Draft, free_name
from approvals.pages.tools.fields import AmountField, AmountsForm, GroupField, MinutesField
from approvals.pages.tools.forms import OUTCOMES
from approvals.policy.conditions import MAX_CHARS
from approvals.policy.document import Policy, Rule
from approvals.policy.validation import PolicyInvalid, Problem
from approvals.queries.policies import review_policy
from approvals.values import Json

_NAMES = {"allow": "Automatic", "review": "Approval", "block": "Blocked"}
_ONLY_FOR = {
    "allow": ("cap", "cap_per", "cap_period"),
    "review": ("approvals", "group", "expires_minutes", "escalate_after", "escalate_group"),
}


class RuleForm(AmountsForm):
    """Once valid, `draft` holds the rule and `rule` is it. Fields of the other two outcomes are hidden and ignored."""

    then = forms.ChoiceField(choices=OUTCOMES)
    over = AmountField(label="Over", placeholder="Any amount")
    up_to = AmountField(label="Up to and including", placeholder="Any amount")
    cap = AmountField(label="At most", placeholder="No cap")
    cap_per = forms.ChoiceField(
        required=False, label="For", choices=[("customer", "Each customer"), ("everyone", "All customers together")]
    )
    cap_period = MinutesField(label="In any", placeholder="1 day", most=366 * 1440)
    approvals = forms.IntegerField(required=False, label="People who must approve", min_value=1, max_value=10)
    group = GroupField(label="From the group", placeholder="Any reviewer")
    expires_minutes = MinutesField(label="Expires after", placeholder="1 day")
    escalate_after = MinutesField(label="If still waiting after", placeholder="Never")
    escalate_group = GroupField(label="Also ask the group", placeholder="")
    when = forms.CharField(
        required=False, label="Condition", max_length=MAX_CHARS, widget=forms.Textarea({"rows": 2, "class": "mono"})
    )
    name = forms.CharField(
        required=False, max_length=100, label="Name (optional)", help_text="Reviewers see it beside the rule."
    )

    rule: Rule

    def __init__(self, data: Any, *, actor: Actor, draft: Draft, editing: Rule | None, locale: Locale) -> None:
        initial = _initial(editing) if editing else {"then": "review", "approvals": 1}
        super().__init__(data, spec=draft.spec, locale=locale, initial=initial)
        self.actor, self.draft, self.editing = actor, draft, editing
        self._taken = {rule.name.casefold() for rule in draft.tool.rules if rule != editing}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name.casefold() in self._taken:
            raise forms.ValidationError("Another rule of this tool has that name.")
        if "|" in name or not name.isprintable():
            raise forms.ValidationError("A name cannot hold | or invisible characters.")
        return name

    def clean(self) -> None:
        for name in (name for then, names in _ONLY_FOR.items() if then != self["then"].value() for name in names):
            self.errors.pop(name, None)
            self.cleaned_data[name] = None
        data = self.cleaned_data
        rule = {name: data.get(name) or None for name in ("then", "when", "group", "expires_minutes")}
        rule |= {"over": self._limit("over"), "up_to": self._limit("up_to"), "cap": self._cap()}
        rule |= {"approvals": data.get("approvals") or 1, "escalate": self._escalation()}
        if self.errors:
            return
        rule |= {"name": self._name(), "enabled": not self.editing or self.editing.enabled}
        try:
            self.draft = self.draft.with_rule(rule, replacing=self.editing.name if self.editing else "")
        except PolicyInvalid as invalid:
            self._show(invalid.problems)
            return
        self.rule = self.draft.rule(str(rule["name"]))
        place = ("tools", self.draft.name, "rules", self.draft.tool.rules.index(self.rule))
        errors = review_policy(actor=self.actor, policy=self.draft.onto(Policy())).errors
        self._show([problem for problem in errors if problem.place[:4] == place])

    def _show(self, problems: list[Problem]) -> None:
        for problem in problems:
            self.add_error("when" if "when" in problem.place[4:] else None, problem.message)

    def _name(self) -> str:
        """A name that was given automatically follows the rule's outcome."""
        name: str = self.cleaned_data["name"]
        stem = _NAMES[self.cleaned_data["then"]]
        outdated = (
            self.editing and name == self.editing.name and name.rstrip(" 0123456789") == _NAMES[self.editing.then]
        )
        if name and (name.startswith(stem) or not outdated):
            return name
        return free_name(stem, taken=self._taken)

    def _limit(self, name: str) -> str | None:
        amount = self.amount(name)
        return f"{amount.major} {amount.currency}" if amount else None

    def _cap(self) -> Json | None:
        if not (total := self._limit("cap")):
            return None
        hours, minutes = divmod(self.cleaned_data.get("cap_period") or 1440, 60)
        if minutes:
            self.add_error("cap_period", "A cap lasts a whole number of hours or days.")
        return {"total": total, "per": self.cleaned_data.get("cap_per") or "customer", "hours": hours}

    def _escalation(self) -> Json | None:
        after, group = self.cleaned_data.get("escalate_after"), self.cleaned_data.get("escalate_group")
        if self.errors or not (after or group):
            return None
        if not after:
            self.add_error("escalate_after", "Say how long to wait first, such as 4 hours.")
        if not group:
            self.add_error("escalate_group", "Name the group to ask then.")
        if not self.cleaned_data["group"]:
            self.add_error("group", "Name the group to ask first. Without one, every reviewer can already approve.")
        return {"after_minutes": after, "group": group}


def _initial(rule: Rule) -> Json:
    initial: Json = dict(rule) | {"cap": None}
    if rule.cap:
        initial |= {"cap": rule.cap.total, "cap_per": rule.cap.per, "cap_period": rule.cap.hours * 60}
    if rule.escalate:
        initial |= {"escalate_after": rule.escalate.after_minutes, "escalate_group": rule.escalate.group}
    return initial
