"""One run: its transcript, kept current, and Stop and Resume."""

from itertools import takewhile
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agent.actions import resume_run, stop_run
from agent.models import Run, RunStatus
from agent.queries import change_mark, get_run, read_transcript
from agent.transcript import CallStep
from approvals.actors import Actor, Role
from approvals.errors import Conflict
from approvals.pages.cleaning import cleaned
from approvals.pages.guard import page
from approvals.queries.requests import is_in_audience

BUSY_POLL_SECONDS = 1
RESTING_POLL_SECONDS = 5


class ChangesForm(forms.Form):
    final = forms.IntegerField(min_value=0)
    mark = forms.CharField()


@page(Role.REVIEWER, Role.AUDITOR)
@require_safe
def show(http: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    run = get_run(actor=actor, run_id=run_id)
    return render(http, "runs/run.html", _context(actor, run, mark=change_mark(run)))


@page(Role.REVIEWER, Role.AUDITOR)
@require_safe
def changes(http: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    """What follows the final steps that the page has. Those are never replaced, so scroll and selection stay."""
    seen = cleaned(ChangesForm(http.GET))
    run = get_run(actor=actor, run_id=run_id)
    if (mark := change_mark(run)) == seen["mark"]:
        return HttpResponse(status=204)
    return render(http, "runs/changes.html", _context(actor, run, mark=mark, skip=seen["final"]))


@page(Role.REVIEWER)
@require_http_methods(["GET", "HEAD", "POST"])
def stop(http: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    if http.method == "POST":
        stop_run(actor=actor, run_id=run_id)
    elif (run := get_run(actor=actor, run_id=run_id)).status != RunStatus.STOPPED:
        return render(http, "runs/stop.html", {"run": run})
    return redirect("run", run_id)


@page(Role.REVIEWER)
@require_POST
def resume(http: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    resume_and_tell(http, actor, run_id)
    return redirect("run", run_id)


def resume_and_tell(http: HttpRequest, actor: Actor, run_id: UUID) -> None:
    try:
        resume_run(actor=actor, run_id=run_id)
    except Conflict as conflict:
        messages.error(http, str(conflict))
    else:
        messages.success(http, "The run was resumed.")


def _context(actor: Actor, run: Run, *, mark: str, skip: int = 0) -> dict[str, Any]:
    steps = read_transcript(actor=actor, run=run)
    final = list(takewhile(lambda step: step.is_final, steps))
    requests = [step.request for step in steps if isinstance(step, CallStep) and step.request]
    over = run.status == RunStatus.STOPPED and not any(request.is_open for request in requests)
    busy = run.status in (RunStatus.RUNNING, RunStatus.WAITING)
    return {
        "run": run,
        "mark": mark,
        "final_count": len(final),
        "final_steps": final[skip:],
        "open_steps": steps[len(final) :],
        "poll_seconds": None if over else BUSY_POLL_SECONDS if busy else RESTING_POLL_SECONDS,
        "on_desk": {request.id for request in requests if is_in_audience(actor, request.audience)},
        "is_auditor": actor.has(Role.AUDITOR),
        "is_reviewer": actor.has(Role.REVIEWER),
    }
