"""What an admin types about a person, and what a person types at their link."""

from typing import Any

from django import forms

from approvals.actors import Role
from approvals.errors import Invalid
from approvals.models import User
from approvals.values import group_name

ROLES = {
    Role.REVIEWER.value: "Approves and declines requests.",
    Role.AUDITOR.value: "Reads every request, run and event.",
    Role.ADMIN.value: "Sets policy, people and keys. Does not decide.",
}


class DetailsForm(forms.Form):
    email = forms.EmailField(label="E-mail address (optional)", required=False, max_length=254)
    roles = forms.MultipleChoiceField(choices=list(ROLES.items()), required=False, widget=forms.CheckboxSelectMultiple)
    groups = forms.CharField(
        required=False, max_length=2000, help_text="Separate them with commas. A rule can ask for a group’s reviewers."
    )

    def clean_groups(self) -> list[str]:
        try:
            return [group_name(name) for name in self.cleaned_data["groups"].split(",") if name.strip()]
        except Invalid as error:
            raise forms.ValidationError(str(error)) from None


class InviteForm(DetailsForm):
    username = forms.CharField(
        max_length=150,
        help_text="They sign in with it, and the audit log keeps it for good. No spaces.",
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off", "autocapitalize": "none"}),
    )


class PersonForm(DetailsForm):
    revision = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: Any, *, user: User, own: bool) -> None:
        initial = {
            "email": user.email,
            "roles": user.roles,
            "groups": ", ".join(user.groups),
            "revision": user.revision,
        }
        super().__init__(data, initial=initial)
        self.fields["roles"].disabled = self.fields["groups"].disabled = own


class PasswordForm(forms.Form):
    password = forms.CharField(
        strip=False,
        help_text="At least 10 characters, and not a common password.",
        widget=forms.PasswordInput({"autocomplete": "new-password", "autofocus": True}),
    )
    again = forms.CharField(
        label="Password again", strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")
