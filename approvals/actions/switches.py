"""The two switches that take effect at once, whatever the policy says."""

from typing import Literal

from approvals import limits
from approvals.actions.authority import present_actor
from approvals.actions.transaction import action
from approvals.actors import Actor, Role
from approvals.models import Request
from approvals.runner import runner
from approvals.states import Status
from approvals.values import check_text

Switch = Literal["review_everything", "halted"]


def set_switch(*, actor: Actor, switch: Switch, on: bool, reason: str = "") -> None:
    """`review_everything` suspends automatic approval of side effects; `halted` stops all of them from executing."""
    with action() as act:
        actor = present_actor(actor)
        actor.require(Role.ADMIN)
        reason = check_text(reason, name="The reason", limit=limits.REASON_CHARS).strip()
        if getattr(act.gate, switch) == on:
            return
        setattr(act.gate, switch, on)
        act.gate.save(update_fields=[switch])
        act.record(f"switch.{'on' if on else 'off'}", actor=actor, data={"switch": switch, "reason": reason})
        if switch == "halted" and not on:
            held_up = Request.objects.filter(status__in=(Status.APPROVED, Status.EXECUTING), queued=False)
            for run_id in held_up.values_list("run_id", flat=True):
                if run_id:
                    runner().wake(run_id)
