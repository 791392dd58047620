"""Runs, as far as the viewer may see them."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.db.models import Exists, Max, OuterRef, Prefetch, QuerySet, Subquery, UUIDField
from django.utils.crypto import salted_hmac

from agent.models import Entry, Run, RunStatus
from agent.transcript import Step, transcript
from approvals.actors import Actor, Role
from approvals.errors import NotFound
from approvals.models import Decision, Event, Request
from approvals.models.statements import Slot
from approvals.queries.compiled import ViewerQuery
from approvals.queries.requests import visible_requests


def visible_runs(actor: Actor) -> QuerySet[Run]:
    if actor.has(Role.AUDITOR):
        return Run.objects.all()
    if actor.has(Role.REVIEWER):
        return Run.objects.filter(Exists(visible_requests(actor).filter(run_id=OuterRef("id"))))
    if actor.has(Role.AGENT):
        return Run.objects.filter(service=actor.name)
    return Run.objects.none()


_RUN_ID = Slot("run_id", UUIDField())
_run = ViewerQuery(Run, lambda actor: visible_runs(actor).filter(id=_RUN_ID))
_requests = ViewerQuery(
    Request, lambda actor: visible_requests(actor).filter(run_id=_RUN_ID, closed_at=None).order_by("seq")
)


def get_run(*, actor: Actor, run_id: UUID) -> Run:
    if found := _run(actor, run_id=run_id):
        return found[0]
    raise NotFound("There is no such run.")


def open_requests(*, actor: Actor, run_id: UUID) -> list[Request]:
    return _requests(actor, run_id=run_id)


def list_runs(*, actor: Actor, status: str = "", before: int | None = None, limit: int) -> list[Run]:
    """Newest first. `before` is the `seq` of the last run of the page before."""
    runs = visible_runs(actor).defer("reply", "output", "inbox", "calls")
    return list(_newest(runs.filter(status=status) if status else runs, before)[:limit])


def first_messages(runs: list[Run]) -> dict[UUID, str]:
    return dict(Entry.objects.filter(run__in=runs, position=0).values_list("run_id", "content"))


def list_failed_runs(*, actor: Actor, before: int | None = None, limit: int) -> list[Mapping[str, Any]]:
    """All that an admin may know of them: nothing of the customer or the conversation."""
    actor.require(Role.ADMIN)
    runs = _newest(Run.objects.filter(status=RunStatus.FAILED), before)
    return list(runs.values("id", "seq", "agent", "updated_at", "error")[:limit])


def read_transcript(*, actor: Actor, run: Run) -> list[Step]:
    # One statement reads the turn in progress and how far the entries go, so that a worker cannot come between them.
    last = Entry.objects.filter(run=OuterRef("id")).order_by("-position").values("position")[:1]
    latest = visible_runs(actor).select_related("setup").annotate(last=Subquery(last)).get(id=run.id)
    entries = list(run.entries.filter(position__lte=latest.last or 0).order_by("position"))
    decisions = Prefetch("decisions", Decision.objects.select_related("user").order_by("seq"))
    requests = visible_requests(actor).filter(run_id=run.id).prefetch_related(decisions)
    return transcript(latest, entries, {str(request.id): request for request in requests})


def change_mark(run: Run) -> str:
    """Differs whenever the run, or a request in it, has changed."""
    latest = Event.objects.filter(run_id=run.id).aggregate(seq=Max("seq"))["seq"]
    return salted_hmac("change_mark", f"{run.updated_at} {run.status} {latest}", algorithm="sha256").hexdigest()[:16]


def _newest(runs: QuerySet[Run], before: int | None) -> QuerySet[Run]:
    return (runs if before is None else runs.filter(seq__lt=before)).order_by("-seq")
