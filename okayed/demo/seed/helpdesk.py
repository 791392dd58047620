"""The shop's email agent. It runs elsewhere, so it submits, claims and reports its own calls, and has no runs."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

from agent.executor import as_text
from approvals import actors
from approvals.actions.claim import claim
from approvals.actions.outcomes import report
from approvals.actions.submit import submit
from approvals.calls import Call, Origin
from approvals.models import Request
from okayed import Context
from okayed.demo import agents
from okayed.demo.dollars import dollars
from okayed.demo.models import Order

HELPDESK = actors.service("helpdesk")
REPORT_WITHIN = timedelta(minutes=5)


@dataclass(frozen=True)
class Ticket:
    number: int
    order: Order
    wrote: str
    reason: str

    def ask(self, cents: int) -> Request:
        order = self.order
        call = Call(
            spec=agents.refund_order.spec,
            arguments={"order_id": order.id, "amount_cents": cents, "reason": self.reason},
            facts=agents.refund_facts(order),
            customer=order.customer.email,
            agent="email-support",
        )
        offer = f"I’ll ask for {dollars(cents)} to go back to your card for the {order.item.lower()} ({order.id})."
        request = submit(
            actor=HELPDESK,
            call=call,
            origin=Origin(service=HELPDESK.name, conversation=f"ticket-{self.number}"),
            request_id=uuid4(),
            quotes={"customer": [self.wrote], "agent": [offer]},
        )
        assert request  # Only a read makes no request.
        return request


def pay(request: Request, *, hear_back: bool = True) -> None:
    """Without `hear_back`, the money moves but nothing is reported, so the claim is left to lapse."""
    claimed = claim(actor=HELPDESK, request_id=request.id, report_within=REPORT_WITHIN)
    ctx = Context(customer=claimed.customer, run_id="", idempotency_key=str(claimed.id), amended=False, transcript=())
    result = agents.refund_order(ctx, **claimed.arguments)
    if hear_back:
        report(actor=HELPDESK, request_id=claimed.id, ok=True, result=as_text(result))
