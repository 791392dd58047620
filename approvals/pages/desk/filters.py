"""The queue's search and filters, as the address gives them."""

from django import forms
from django.http import QueryDict

from approvals import limits
from approvals.errors import Invalid
from approvals.queries.desk import Filters


class FilterForm(forms.Form):
    q = forms.CharField(label="The search", required=False, max_length=limits.NAME_CHARS)
    tool = forms.CharField(required=False, max_length=limits.NAME_CHARS)
    group = forms.CharField(required=False, max_length=limits.NAME_CHARS)
    least = forms.DecimalField(label="At least", required=False, min_value=0, max_digits=18, decimal_places=4)
    most = forms.DecimalField(label="At most", required=False, min_value=0, max_digits=18, decimal_places=4)


def read_filters(query: QueryDict) -> Filters:
    form = FilterForm(query)
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise Invalid(f"{form[name].label}: {errors[0]}")
    return Filters(search=form.cleaned_data.pop("q"), **form.cleaned_data)
