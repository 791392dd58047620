"""A reviewer's change to a request's arguments."""

from approvals.actions import changes, judging
from approvals.actions.holds import set_hold
from approvals.actions.transaction import Action
from approvals.actors import Actor
from approvals.calls import Call
from approvals.errors import Invalid
from approvals.models import HoldKind, Request
from approvals.runner import runner
from approvals.values import Json, canonical, check_arguments


def prepare_amendment(request: Request, edits: Json) -> Call | None:
    """The changed call, validated and checked, or None if nothing differs. The check needs no transaction open."""
    if not _differing(request, check_arguments(edits)):
        return None
    _require_editable(request, edits)
    call = runner().amend(request, check_arguments(request.arguments | edits))
    _require_editable(request, call.arguments)
    if request.amount and request.amount.minor > 0 and (call.amount is None or call.amount.minor <= 0):
        raise Invalid("The amount must be more than zero. To pay nothing, decline.")
    return call if _differing(request, call.arguments) else None


def apply_amendment(act: Action, request: Request, call: Call, *, actor: Actor, reason: str) -> None:
    """Start a new revision, which goes through policy again and voids earlier approvals."""
    fields = judging.call_fields(act, call)
    verdict = judging.judge_proposal(
        act, judging.as_if(request, fields), new_target=fields["target_key"] != request.target_key
    )
    if verdict.outcome == "block":
        raise Invalid(f"Policy blocks the changed call, so nothing was changed. {' '.join(verdict.why)}")
    changes.change(
        act,
        request,
        "request.amended",
        actor=actor,
        revision=request.revision + 1,
        proposed=request.arguments if request.proposed is None else request.proposed,
        previous={"arguments": request.arguments, "facts": request.facts},
        reason=reason,
        **fields | judging.asking(act, request, verdict, keeping=judging.earlier_requirements(act, request)),
    )
    set_hold(act, request, HoldKind.AMENDED)


def _differing(request: Request, arguments: Json) -> list[str]:
    return [name for name, value in arguments.items() if canonical(value) != canonical(request.arguments.get(name))]


def _require_editable(request: Request, arguments: Json) -> None:
    editable = request.tool_spec.editable
    if locked := [name for name in _differing(request, arguments) if name not in editable]:
        raise Invalid(f"{locked[0]} cannot be changed. A reviewer may change: {', '.join(editable) or 'nothing'}.")
