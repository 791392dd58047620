"""The shop's staff, how each of them decides, and the policy that they work under."""

from datetime import datetime, timedelta
from random import Random
from typing import Any, NamedTuple

from approvals import actors
from approvals.actions.decide import decide
from approvals.actions.people import add_user
from approvals.actions.policy import publish_policy
from approvals.actors import Actor, Role
from approvals.models import Answer, Request, User
from approvals.policy.document import Policy
from approvals.queries.gate import current_gate
from approvals.values import Json
from okayed.demo.people import PEOPLE
from okayed.demo.seed.replay import Story, after

# Reviewers whom a visitor cannot be, and their groups.
COLLEAGUES = {"dana": ("finance",), "marco": (), "ines": ()}

LARGE_REFUNDS: list[Json] = [
    {"name": "Large refunds", "then": "review", "over": "250 USD", "up_to": "500 USD", "group": "finance"},
    {"name": "Very large refunds", "then": "review", "over": "500 USD", "group": "finance", "approvals": 2},
]
SMALL_REFUNDS: Json = {
    "name": "Small refunds",
    "then": "allow",
    "up_to": "20 USD",
    "cap": {"total": "40 USD", "per": "customer", "hours": 30 * 24},
}


class Habit(NamedTuple):
    """The usual minutes until someone gets to a request, and the usual seconds that they spend on it."""

    minutes: float
    seconds: float


HABITS = {
    "sam": Habit(4, 19),
    "ines": Habit(9, 48),
    "marco": Habit(1.5, 2),
    "priya": Habit(22, 65),
    "dana": Habit(35, 40),
}


def administer(opening: datetime) -> Story:
    yield opening
    operator = actors.operator("demo")
    for person in PEOPLE:
        add_user(actor=operator, username=person.username, password=None, roles=[person.role], groups=person.groups)
    for username, groups in COLLEAGUES.items():
        add_user(actor=operator, username=username, password=None, roles=[Role.REVIEWER], groups=groups)
    yield after(minutes=12)
    _publish(LARGE_REFUNDS, "Finance signs off large refunds, as it did before the agent.")
    change = opening + timedelta(days=10, hours=1)
    yield change + timedelta(days={5: 2, 6: 1}.get(change.weekday(), 0))
    _publish([*LARGE_REFUNDS, SMALL_REFUNDS], "Nobody has declined a refund under $20, and customers wait for them.")


def signed_in(username: str) -> Actor:
    return User.objects.get(username=username).as_actor(actors.Channel.PAGE)


def review(request: Request, username: str, dice: Random, answer: Answer = Answer.APPROVE, **words: Any) -> Story:
    """Someone gets to the request in their own time, reads it and answers. Writing takes longer."""
    habit = HABITS[username]
    seconds = habit.seconds * dice.triangular(0.4, 2, 0.8) + (25 if words else 0)
    yield after(minutes=habit.minutes * dice.triangular(0.1, 3, 0.4), seconds=seconds)
    decide(
        actor=signed_in(username),
        request_id=request.id,
        answer=answer,
        revision=request.revision,
        viewed_ms=round(seconds * 1000),
        **words,
    )


def _publish(rules: list[Json], reason: str) -> None:
    policy = Policy.model_validate({"tools": {"refund_order": {"rules": rules}}})
    publish_policy(actor=signed_in("alex"), policy=policy, based_on=current_gate().policy_version, reason=reason)
