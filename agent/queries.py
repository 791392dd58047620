"""Runs, as far as the viewer may see them."""

from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from agent.models import Run
from approvals.actors import Actor, Role
from approvals.errors import NotFound
from approvals.queries.requests import visible_requests


def visible_runs(actor: Actor) -> QuerySet[Run]:
    if actor.has(Role.AUDITOR):
        return Run.objects.all()
    if actor.has(Role.REVIEWER):
        return Run.objects.filter(Exists(visible_requests(actor).filter(run_id=OuterRef("id"))))
    if actor.has(Role.AGENT):
        return Run.objects.filter(service=actor.name)
    return Run.objects.none()


def get_run(*, actor: Actor, run_id: UUID) -> Run:
    try:
        return visible_runs(actor).get(id=run_id)
    except Run.DoesNotExist:
        raise NotFound("There is no such run.") from None
