"""Fill an empty installation with a year of signed history. Import this only once Django is set up."""

import random
import uuid
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

from django.db import connection
from django.utils import timezone

from approvals import actors
from approvals.actions.claim import claim
from approvals.actions.decide import decide
from approvals.actions.outcomes import report
from approvals.actions.people import add_user
from approvals.actions.policy import publish_policy
from approvals.actions.submit import submit
from approvals.calls import Call, Origin
from approvals.models import Answer, User
from approvals.policy.validation import parse_policy
from approvals.states import Status
from benchmarks.cloning import CUSTOMER, MODELS, SUBJECT, Cloner, Template

YEAR = timedelta(days=365)
REFUND, VOUCHER, RARE_TOOL = "refund_payment", "issue_voucher", "write_off"
REVIEWERS, LEAVER, RARE_REVIEWER, AUDITOR = ("sam", "kim", "lee", "max"), "ola", "rae", "audrey"
FREQUENT_CUSTOMER = "customer-frequent"
RARE = 5
"""How many requests have the rare tool, reviewer, rule, amount and outcome, however long the history."""

_OPERATOR, _SERVICE = actors.operator("benchmark"), actors.service("shop")
_TOOL = {
    "subject": "order_id",
    "amount": {"field": "amount_cents", "minor_units": True, "currency_field": "currency"},
    "rules": [
        {"name": "Small", "then": "allow", "up_to": "20 USD"},
        {"name": "Medium", "then": "review", "over": "20 USD", "up_to": "200 USD"},
        {"name": "Large", "then": "review", "over": "200 USD", "approvals": 2},
        {"name": "Huge", "then": "review", "over": "50000 USD", "approvals": 2},
        {"name": "Recall", "then": "review", "when": 'args.reason == "recall"'},
        {"name": "Disputed", "then": "block", "when": 'args.reason == "chargeback"'},
    ],
}


class Firm(NamedTuple):
    reviewers: tuple[str, ...]
    tools: dict[str, int]
    """How often each is called."""
    stories: int
    """How many different requests the history is copied from."""


FIRMS = {
    "small": Firm(REVIEWERS, {REFUND: 4, VOUCHER: 1}, 150),
    "large": Firm(
        (*REVIEWERS, *(f"reviewer-{number}" for number in range(21))),
        {REFUND: 20, VOUCHER: 5, **{f"tool_{number}": 1 + number // 3 for number in range(8)}},
        3000,
    ),
}


def fill(events, *, waiting=0, firm=FIRMS["small"]):
    """About `events` events of finished requests, and then `waiting` requests that have just arrived.

    LEAVER and the rule "Recall" are common in the first tenth of the year and absent after it, to mislead a planner.
    """
    chance, now = random.Random(1), timezone.now()
    start = now - YEAR
    with patch.object(timezone, "now", lambda: start - timedelta(hours=1)):
        policy = _install(firm)
    story = partial(_story, firm, policy, chance)
    usual = [Template(story) for _ in range(firm.stories)]
    early = [Template(partial(story, people=(LEAVER, "sam"), reason="recall")) for _ in range(10)]
    rare = Template(
        partial(story, tool=RARE_TOOL, cents=9_000_000, people=(RARE_REVIEWER, "kim"), reason="lost", ending="failed")
    )
    pending = [Template(partial(story, reason="recall", ending="waiting")) for _ in range(min(waiting, 20))]

    cloner, rare_made = Cloner(), 0
    with _without_indexes():
        while (done := cloner.gate.seq / events) < 1:
            template = chance.choice(early if done < 0.1 and chance.random() < 0.3 else usual)
            if done * RARE > rare_made + 0.5:
                template, rare_made = rare, rare_made + 1
            customer = FREQUENT_CUSTOMER if chance.random() < 0.02 else f"customer-{chance.randrange(events // 10)}"
            at = start + (YEAR - timedelta(minutes=1)) * done
            cloner.add(template, at=at, customer=customer, subject=f"ORD-{cloner.gate.seq}")
        for number in range(waiting):
            cloner.add(chance.choice(pending), at=now, customer=f"customer-{number}", subject=f"ORD-{cloner.gate.seq}")
        cloner.flush()


def _install(firm):
    for name in (*firm.reviewers, LEAVER, RARE_REVIEWER, AUDITOR):
        roles = ["auditor" if name == AUDITOR else "reviewer"]
        add_user(actor=_OPERATOR, username=name, password=uuid.uuid4().hex, roles=roles, groups=())
    policy = parse_policy({"tools": dict.fromkeys((*firm.tools, RARE_TOOL), _TOOL)})
    publish_policy(actor=_OPERATOR, policy=policy, based_on=0, reason="Benchmark")
    return policy


def _story(firm, policy, chance, *, tool=None, cents=None, people=None, reason=None, ending=None):
    """One request, from proposal to outcome, through the real actions."""
    tool = tool or chance.choices(list(firm.tools), list(firm.tools.values()))[0]
    reason = reason or chance.choices(("damaged", "late", "chargeback"), (30, 19, 1))[0]
    ending = ending or chance.choices(("succeeded", "decline", "return"), (88, 9, 3))[0]
    arguments = {
        "order_id": SUBJECT,
        "amount_cents": cents or 1 + int(chance.lognormvariate(8.2, 1.4)),
        "currency": "USD" if cents else chance.choices(("USD", "EUR", "JPY"), (90, 8, 2))[0],
        "reason": reason,
    }
    call = Call(spec=policy.describe(tool), arguments=arguments, customer=CUSTOMER, agent="support")
    quotes = {"customer": ["The parcel arrived broken, and I would like my money back."]}
    # A clock that stands still, so that a clone ends before the next begins however dense the history.
    with patch.object(timezone, "now", return_value=timezone.now()):
        request = submit(
            actor=_SERVICE, call=call, origin=Origin(service=_SERVICE.name), request_id=uuid.uuid4(), quotes=quotes
        )
        answer = Answer(ending) if ending in ("decline", "return") else Answer.APPROVE
        for name in people or chance.sample(firm.reviewers, 2):
            if request.status == Status.PENDING and ending != "waiting":
                request = decide(
                    actor=User.objects.get(username=name).as_actor(),
                    request_id=request.id,
                    answer=answer,
                    revision=request.revision,
                    reason="" if answer == Answer.APPROVE else "Outside the return window",
                    viewed_ms=int(chance.lognormvariate(9, 0.8)),
                )
        if request.status == Status.APPROVED:
            claim(actor=_SERVICE, request_id=request.id)
            report(actor=_SERVICE, request_id=request.id, ok=ending != "failed", result=f"Order {SUBJECT}: {ending}")
    return request


@contextmanager
def _without_indexes():
    """Building an index once is much quicker than keeping it up row by row."""
    indexes = [(model, index) for model in MODELS for index in model._meta.indexes]
    with connection.schema_editor() as editor:
        for model, index in indexes:
            editor.remove_index(model, index)
    yield
    with connection.schema_editor() as editor:
        for model, index in indexes:
            editor.add_index(model, index)
    # What autovacuum would have done by now. Okayed never analyses SQLite, so neither does this.
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
            cursor.execute("CHECKPOINT")
