"""How long policy takes: `python -m benchmarks.policy [sqlite|postgresql]`. CPU time is this process's alone."""

import random
import sys
import time
from datetime import timedelta

from benchmarks.rig import installation

EVALUATIONS = 5_000
REQUESTS = 100_000


def policy(*rules):
    from approvals.policy.validation import parse_policy

    return parse_policy({"tools": {"refund_order": {"rules": rules}}})


def usual(automatic):
    return policy(
        {"name": "Small", "then": "allow", "up_to": f"{automatic} USD", "cap": {"total": "50 USD"}},
        {"name": "Large", "then": "review", "over": "500 USD", "approvals": 2, "group": "finance"},
        {"name": "Disputed", "then": "block", "when": 'args.reason == "chargeback"'},
    )


def report(name, count, job, unit, scale):
    cpu, wall = time.process_time(), time.perf_counter()
    for _ in range(count):
        result = job()
    cpu, wall = (
        scale * (now - then) / count for now, then in ((time.process_time(), cpu), (time.perf_counter(), wall))
    )
    print(f"{name}: {cpu:.3f} {unit} of CPU, {wall:.3f} {unit} elapsed")
    return result


def evaluation(spec):
    from approvals.calls import Call
    from approvals.policy.trial import try_call

    rules = [{"name": f"Over {n}", "then": "review", "over": f"{100 * n} USD"} for n in range(1, 25)]
    rules += [{"name": f"Reason {n}", "then": "block", "when": f'args.reason == "code {n}"'} for n in range(25)]
    tool = policy(*rules, {"name": "Small", "then": "allow", "up_to": "20 USD"}).tools["refund_order"]
    arguments = {"order_id": "ORD-1", "amount_cents": 1500, "reason": "damaged"}

    def once():
        return try_call(tool, Call(spec=spec, arguments=arguments, facts={"Order total": "$640.00"}, customer="ada"))

    assert once().outcome == "allow"
    report("Evaluation, 50 rules, 25 with a condition", EVALUATIONS, once, "ms", 1000)


def fill(spec):
    """Rows alone, with no events: a replay reads nothing else."""
    from django.db import connection
    from django.utils import timezone

    from approvals.models import Request

    chance, start = random.Random(1), timezone.now() - timedelta(days=29)

    def row(seq):
        at, order, cents = start + timedelta(days=29) * seq / REQUESTS, chance.randrange(60_000), 1
        cents += int(chance.lognormvariate(8, 1.3))
        return Request(
            **dict.fromkeys(("seq", "arguments_seq"), seq),
            **dict.fromkeys(("created_at", "facts_at", "closed_at"), at),
            status="declined" if chance.random() < 0.05 else "succeeded",
            tool=spec.name,
            spec=spec.to_json(),
            arguments={"order_id": f"ORD-{order}", "amount_cents": cents, "reason": "damaged"},
            facts={"Order total": "$640.00"},
            customer=f"customer {order // 3}",
            customer_key=f"c{order // 3}",
            subject_key=f"s{order}",
            amount_minor=cents,
            currency="USD",
            policy_version=1,
        )

    for first in range(0, REQUESTS, 5_000):
        Request.objects.bulk_create(map(row, range(first, first + 5_000)))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def history(spec):
    from approvals.actions.policy import publish_policy
    from approvals.actors import operator
    from approvals.queries.replay import replay

    actor = operator("benchmark")
    publish_policy(actor=actor, policy=usual(20), based_on=0, reason="Benchmark")
    fill(spec)
    *_, last = report(
        f"Replay of {REQUESTS:,} requests", 1, lambda: list(replay(actor=actor, policy=usual(40))), "s", 1
    )
    assert last.done == REQUESTS
    print(*last.sentences(), sep="\n")


if __name__ == "__main__":
    with installation(sys.argv[1] if sys.argv[1:] else "postgresql", redis=False):
        from tests.support.shop import refund_order

        evaluation(refund_order.spec)
        history(refund_order.spec)
