"""Read a form that has no fields on the page to show its errors beside: links and lone buttons."""

from typing import Any

from django import forms

from approvals.errors import Invalid


def cleaned(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise Invalid(" ".join(f"{name}: {error}" for name, errors in form.errors.items() for error in errors))
    return form.cleaned_data
