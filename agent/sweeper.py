"""Makes progress certain: applies deadlines, and wakes runs whose message was lost or whose worker died."""

import logging
import threading
import time
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from agent import limits
from agent.dispatch import dispatch
from agent.loop import leases
from agent.models import Run
from approvals.actions.deadlines import apply_deadlines, due_requests
from approvals.actions.rejudge import rejudge_pending
from approvals.actions.verification import verify_more
from approvals.queries.gate import current_gate
from approvals.threads import repeat

logger = logging.getLogger(__name__)

BATCH = 500
POSTPONE_SECONDS = 60
PAUSE_SECONDS = 0.05
"""Between batches, so that reviewers get the gate's lock."""

_postponed: dict[UUID, float] = {}


def start(*, until: threading.Event) -> None:
    """Each job has a thread of its own, so that no slow tool, model or backlog holds up another."""
    repeat(leases.heartbeat, seconds=limits.HEARTBEAT_SECONDS, until=until)
    repeat(wake_due_runs, seconds=limits.SWEEP_SECONDS, until=until)
    repeat(sweep_requests, seconds=limits.SWEEP_SECONDS, until=until)
    repeat(PolicyFollower().follow_policy, seconds=limits.SWEEP_SECONDS, until=until)
    repeat(verify_log, seconds=limits.CHECKPOINT_SECONDS, until=until)


def wake_due_runs() -> None:
    now = timezone.now()
    overlooked = Run.objects.filter(leases.is_due(), Q(nudged_at=None) | Q(nudged_at__lte=now - limits.NUDGE))
    if ids := list(overlooked.order_by("seq").values_list("id", flat=True)[:BATCH]):
        overlooked.filter(id__in=ids).update(nudged_at=now)
    for run_id in ids:
        dispatch(run_id)


def sweep_requests() -> None:
    for request_id in [request_id for request_id, until in _postponed.items() if until < time.monotonic()]:
        del _postponed[request_id]
    for request_id in due_requests(limit=BATCH + len(_postponed)):
        if request_id in _postponed:
            continue
        try:
            apply_deadlines(request_id=request_id)
        except Exception:
            # One bad row must block nothing behind it.
            logger.exception("The deadline of request %s could not be applied", request_id)
            _postponed[request_id] = time.monotonic() + POSTPONE_SECONDS


def verify_log() -> None:
    while verify_more():
        time.sleep(PAUSE_SECONDS)


class PolicyFollower:
    """Goes through the waiting requests once for each policy that is published while this process runs."""

    def __init__(self) -> None:
        self._version: int | None = None

    def follow_policy(self) -> None:
        version = current_gate().policy_version
        after: int | None = None if self._version in (None, version) else 0
        while after is not None:
            after = rejudge_pending(after_seq=after)
            time.sleep(PAUSE_SECONDS)
        self._version = version
