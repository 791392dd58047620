"""Remove one customer's content from the runs that have finished."""

from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q

from agent.models import Entry, Run, RunStatus
from approvals.actions.transaction import action
from approvals.actors import Actor
from approvals.models import Request


def erase_runs(*, actor: Actor, customer_key: str) -> tuple[int, list[UUID]]:
    """Each is stopped too, since a conversation cannot go on without its beginning."""
    with action() as act:
        theirs = Run.objects.filter(customer_key=customer_key).exclude(customer="").order_by("seq")
        open_requests = Request.objects.filter(run_id=OuterRef("id"), closed_at=None)
        unfinished = Q(status__in=(RunStatus.RUNNING, RunStatus.WAITING)) | Exists(open_requests)
        # Read once: a worker can bring a run to rest between two statements.
        open_runs = list(theirs.filter(unfinished).values_list("id", flat=True))
        finished = theirs.exclude(id__in=open_runs)

        for run_id, status in finished.values_list("id", "status"):
            act.changed_runs.add(run_id)
            if status != RunStatus.STOPPED:
                act.record("run.stopped", actor=actor, run_id=run_id, customer_key=customer_key)
        Entry.objects.filter(run__in=finished).delete()
        erased = finished.update(
            customer="",
            reply="",
            output=None,
            error="",
            inbox=[],
            calls=[],
            status=RunStatus.STOPPED,
            lease=F("lease") + 1,
            leased=False,
            due_at=None,
            updated_at=act.now,
        )
        return erased, open_runs
