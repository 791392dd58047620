"""Bring waiting requests under a new policy before anyone opens them. A decision or claim would do so anyway."""

from contextlib import suppress

from approvals.actions import changes, judging
from approvals.actions.transaction import action
from approvals.errors import Overtaken
from approvals.models import Request
from approvals.states import Status

BATCH = 20


def rejudge_pending(*, after_seq: int) -> int | None:
    """One short batch. Returns where the next one starts, or None at the end."""
    with action() as act:
        waiting = Request.objects.filter(status=Status.PENDING, seq__gt=after_seq).order_by("seq")
        batch = list(waiting.values_list("id", "seq", "policy_version")[:BATCH])
        for request_id, _, version in batch:
            if version < act.gate.policy_version:
                # Loaded only now, since blocking one request gives the next of its run the turn.
                request = changes.load(request_id)
                with suppress(Overtaken):
                    if stricter := judging.tightening(act, request, judging.judge_again(act, request)):
                        changes.change(act, request, "request.tightened", **stricter)
        return batch[-1][1] if len(batch) == BATCH else None
