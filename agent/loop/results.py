"""Give each call of a turn its one result, and hand them all to the model together."""

from itertools import takewhile
from uuid import UUID

from agent.loop import untrusted
from agent.loop.leases import Lease
from agent.models import CallRecord, Run, RunStatus, Speaker
from approvals import limits
from approvals.actions import submit
from approvals.actions.changes import load_all
from approvals.actions.transaction import Action
from approvals.models import Request
from approvals.states import NEEDS_A_PERSON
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


def rest_or_end_turn(act: Action, lease: Lease) -> None:
    """Inside a step: ends the turn if no request is open, and lets the run go if the first one needs a person.

    Both happen under the gate's lock, so a decision cannot slip in between looking and letting go.
    """
    at_gate = {UUID(call["key"]): call for call in lease.run.calls if "request" in call}
    requests = load_all(act, at_gate)
    first = next((request for request in requests if request.is_open), None)
    for request in takewhile(lambda request: request is not first, requests):
        answer(at_gate[request.id], _reply(lease.run, request), is_error=not request.took_effect)
    if first is None:
        close_turn(lease)
    elif first.status in NEEDS_A_PERSON:
        lease.release(RunStatus.WAITING)


def _reply(run: Run, request: Request) -> str:
    """Only the tool's own words are fenced: those of the gate and of a reviewer are meant to be followed."""
    from_tool = request.attempts and (request.late_outcome or not request.resolved_by)
    if from_tool and request.tool in run.untrusted:
        return request.reply_with(untrusted.fence(request.outcome))
    return request.reply
