"""A visitor's conversation with the shop. The session names its run, so no address can reach another's."""

from typing import Any
from uuid import UUID

from django.contrib.sessions.backends.base import SessionBase

from agent import conversation
from agent.actions import send_message, start_run
from agent.models import Run, RunStatus
from agent.queries import visible_runs
from agent.tools import Turn
from approvals import actors
from approvals.models import Request
from okayed.demo.dollars import dollars
from okayed.demo.models import Order
from okayed.demo.stock import VISITOR

SHOP = actors.service("shop")
AGENT = "support"
SESSION_KEY = "demo_run"

# Each is offered while its order is untouched.
OPENERS = {
    "ORD-482913": "My blender from ORD-482913 arrived broken, can I get my money back?",
    "ORD-481764": "The kettle is scratched. Could I get $15 back?",
    "ORD-483377": "Please cancel the skillet.",
    "ORD-483105": "Where is my apron?",
}
ANSWERS = ("Yes, please.", "No, thanks.")


def run_of(session: SessionBase) -> Run | None:
    run_id = session.get(SESSION_KEY)
    return visible_runs(SHOP).filter(id=run_id).first() if run_id else None


def say(session: SessionBase, message: str) -> None:
    run = run_of(session)
    if run and run.status != RunStatus.STOPPED:
        send_message(actor=SHOP, run_id=run.id, message=message)
    else:
        session[SESSION_KEY] = str(start_run(actor=SHOP, agent=AGENT, message=message, customer=VISITOR).id)


def version_of(run: Run | None) -> str:
    return f"{run.id}.{run.status}.{run.updated_at.timestamp()}" if run else ""


def view_of(run: Run | None) -> dict[str, Any]:
    """All that the chat page shows."""
    orders = list(Order.objects.filter(customer=VISITOR))
    untouched = {order.id for order in orders if not order.refunded_cents and order.status != Order.Status.CANCELLED}
    suggestions = [text for order_id, text in OPENERS.items() if order_id in untouched]
    turns: list[Turn] = []
    if run:
        turns += conversation.turns(run, list(run.entries.order_by("position")))
        turns += [Turn("customer", unread["text"]) for unread in run.inbox]
        suggestions = [text for text in suggestions if Turn("customer", text) not in turns]
        if run.status != RunStatus.IDLE:
            suggestions = []
        elif run.reply.endswith("go ahead?") or ("$" in run.reply and run.reply.endswith("?")):
            suggestions = list(ANSWERS)
    return {
        "run": run,
        "version": version_of(run),
        "busy": run is not None and run.status in (RunStatus.RUNNING, RunStatus.WAITING),
        "waiting_for": _open_request(run.id) if run and run.status == RunStatus.WAITING else None,
        "turns": turns,
        "suggestions": suggestions,
        "orders": [(order, dollars(order.total_cents), dollars(order.refunded_cents)) for order in orders],
    }


def _open_request(run_id: UUID) -> Request | None:
    return Request.objects.filter(run_id=run_id, closed_at=None).order_by("seq").only("audience").first()
