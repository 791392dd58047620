"""Give each call of a turn its one result, and hand them all to the model together."""

from agent.loop.leases import Lease
from agent.models import CallRecord, Run, Speaker
from approvals import limits
from approvals.actions import submit
from approvals.values import cut


def answer(call: CallRecord, result: str, *, is_error: bool) -> None:
    call["result"], call["is_error"] = result, is_error
    # The assistant's entry keeps the arguments.
    call.pop("arguments", None)
    call.pop("problem", None)


def turn_away(run: Run, call: CallRecord, error: str) -> None:
    error = cut(error, limits.RESULT_CHARS)
    submit.turn_away(
        actor=run.actor,
        tool=call["tool"],
        arguments=call["arguments"],
        customer=run.customer,
        run_id=run.id,
        error=error,
    )
    answer(call, error, is_error=True)


def close_turn(lease: Lease) -> None:
    lease.append(Speaker.RESULTS, lease.run.calls)
    lease.run.calls = []
