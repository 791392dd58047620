"""The list of runs, and the admin's list of those that failed."""

from uuid import UUID

from django import forms
from django.db.models import BigIntegerField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from agent.models import RunStatus
from agent.pages.run import resume_and_tell
from agent.queries import first_messages, list_failed_runs, list_runs
from approvals.actors import Actor, Role
from approvals.pages.cleaning import cleaned
from approvals.pages.guard import page

PAGE_SIZE = 50


class PageForm(forms.Form):
    before = forms.IntegerField(required=False, min_value=0, max_value=BigIntegerField.MAX_BIGINT)


class FilterForm(PageForm):
    status = forms.ChoiceField(required=False, choices=[(status.value, status.value) for status in RunStatus])


@page(Role.REVIEWER, Role.AUDITOR)
@require_safe
def runs(http: HttpRequest, actor: Actor) -> HttpResponse:
    query = cleaned(FilterForm(http.GET))
    found = list_runs(actor=actor, **query, limit=PAGE_SIZE + 1)
    shown = found[:PAGE_SIZE]
    openings = first_messages(shown)
    context = {
        "rows": [(run, openings.get(run.id, "")) for run in shown],
        "older": shown[-1].seq if len(found) > PAGE_SIZE else None,
        "statuses": [status.value for status in RunStatus],
        "sees_all": actor.has(Role.AUDITOR),
    }
    return render(http, "runs/list.html", context | query)


@page(Role.ADMIN)
@require_safe
def failed_runs(http: HttpRequest, actor: Actor) -> HttpResponse:
    query = cleaned(PageForm(http.GET))
    found = list_failed_runs(actor=actor, **query, limit=PAGE_SIZE + 1)
    shown = found[:PAGE_SIZE]
    context = {"rows": shown, "older": shown[-1]["seq"] if len(found) > PAGE_SIZE else None}
    return render(http, "runs/failed.html", context | query)


@page(Role.ADMIN)
@require_POST
def resume_failed(http: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    resume_and_tell(http, actor, run_id)
    return redirect("failed-runs")
