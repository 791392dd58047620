"""The day that the demo opens on, played through the real actions and the real loop."""

from typing import NamedTuple

from agent.actions import send_message, start_run
from agent.loop import advance
from approvals import actors
from approvals.actions.decide import decide
from approvals.actions.people import add_user
from approvals.actions.policy import publish_policy
from approvals.models import Answer, Request, User
from approvals.policy.document import Policy
from approvals.queries.gate import current_gate
from okayed.demo.chat import AGENT, SHOP
from okayed.demo.people import PEOPLE
from okayed.demo.standin.server import standing_in

POLICY = {
    "tools": {
        "refund_order": {
            "rules": [{"name": "Large refunds go to finance", "then": "review", "over": "250 USD", "group": "finance"}]
        }
    }
}


class Story(NamedTuple):
    """A customer asks, and confirms the offer. With no `answer`, the request is left waiting."""

    customer: str
    asks: str
    confirms: str = "Yes, please."
    answer: Answer | None = None
    reason: str = ""
    reviewer: str = "sam"


STORIES = (
    Story("nora@example.com", "The pepper mill in ORD-482301 arrived cracked.", answer=Answer.APPROVE),
    Story(
        "leo@example.com",
        "I never use the waffle iron from ORD-476412. Can I have a refund?",
        answer=Answer.DECLINE,
        reason="It is outside our 60-day return window.",
    ),
    Story("tomas@example.com", "Two plates in ORD-482650 came chipped. Could I get $30 back? I’ll keep the rest."),
    Story("aisha@example.com", "The espresso machine (ORD-482188) leaks from the base. I’d like a refund.", "Yes."),
    Story("jonas@example.com", "I ordered the wrong size. Please cancel ORD-483391.", "Yes, go ahead."),
    Story("hana@example.com", "ORD-482807 says delivered, but it never arrived.", "Yes, thank you."),
)


def seed() -> None:
    """Call before the server starts, so that nothing else moves the runs. It never calls a real model."""
    operator = actors.operator("demo")
    for person in PEOPLE:
        add_user(actor=operator, username=person.username, password=None, roles=[person.role], groups=person.groups)
    policy = Policy.model_validate(POLICY)
    publish_policy(actor=operator, policy=policy, based_on=current_gate().policy_version, reason="The shop’s rules.")
    with standing_in():
        for story in STORIES:
            _play(story)


def _play(story: Story) -> None:
    run = start_run(actor=SHOP, agent=AGENT, message=story.asks, customer=story.customer)
    advance(run.id)
    send_message(actor=SHOP, run_id=run.id, message=story.confirms)
    advance(run.id)
    request = Request.objects.get(run_id=run.id)
    if story.answer:
        actor = User.objects.get(username=story.reviewer).as_actor(actors.Channel.COMMAND)
        decide(actor=actor, request_id=request.id, answer=story.answer, revision=request.revision, reason=story.reason)
        advance(run.id)
