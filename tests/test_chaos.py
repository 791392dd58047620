"""Real processes are killed at the worst moments, and a ledger outside the database says what was paid."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.chaos import cluster, ledger, trial
from benchmarks.chaos.judge import Evidence, judge
from benchmarks.chaos.people import People
from benchmarks.chaos.refunds import DONE, Refund
from tests.support.services import wait_until


def failures(evidence):
    return {name: cases for name, cases in judge(evidence).items() if cases}


@pytest.mark.postgres
@pytest.mark.redis
@pytest.mark.timeout(240)
def test_no_refund_is_doubled_unapproved_lost_or_stuck_under_every_kind_of_fault(tmp_path):
    with cluster.running(tmp_path, webs=2, workers=2) as running:
        evidence, _ = trial.run(running, count=42, seed=1, seconds=150)

    assert failures(evidence) == {}
    figures = trial.figures(evidence)
    assert figures["kills that landed inside a tool"] > 0
    assert figures["paid"] > 0
    assert figures["declined"] == figures["proposed again and blocked"] > 0
    assert figures["paid"] + figures["declined"] == 42


@pytest.mark.postgres
@pytest.mark.redis
def test_runs_whose_worker_is_killed_just_after_paying_go_on_by_themselves_even_without_redis(
    tmp_path, record_property
):
    refunds = [Refund("refund_card", "card", 100), Refund("refund_wallet", "wallet", 200)]
    with (
        cluster.running(tmp_path, webs=1, workers=1, env={"CHAOS_PAUSE": "2"}) as running,
        People(running, seconds=80) as people,
        ThreadPoolExecutor() as pool,
    ):
        ended = pool.map(people.see_through, refunds)
        wait_until(lambda: len(running.calls_in_flight("paid")) == 2, what="both tools to have paid")
        running.redis.stop()
        running.stack.env["CHAOS_PAUSE"] = "0"
        running.replace_worker(*running.workers)
        killed = time.monotonic()
        list(ended)
        record_property("seconds_to_recover", seconds := round(time.monotonic() - killed, 1))
        print(f"Both runs ended {seconds} s after the kill.")
        ids = {request["arguments"]["order"]: request["id"] for request in people.requests()}

    paid = [line["key"] for line in running.ledger.lines() if line["stage"] == "paid"]
    assert sorted(paid) == sorted([ids["card"], ids["wallet"], ids["wallet"]])
    assert people.resolutions == [{"request": ids["card"], "happened": True, "won": True}]
    assert [(run["status"], run["reply"]) for run in people.runs.values()] == [("idle", DONE)] * 2


PAYMENT = {"stage": "paid", "call": "c1", "key": "r1", "order": "o1", "cents": 100, "idempotent": False}
REQUEST = {"id": "r1", "status": "succeeded", "arguments": {"order": "o1", "cents": 100}}
APPROVAL = {"request": "r1", "by": "ana", "answer": "approve", "won": True}
APPROVED = {"request_id": "r1", "name": "request.approved", "actor": "ana"}


def one_refund(**doctored):
    honest = {
        "refunds": [Refund("refund_card", "o1", 100)],
        "lines": [PAYMENT],
        "runs": {"o1": {"status": "idle", "reply": DONE}},
        "requests": [REQUEST],
        "decisions": [APPROVAL],
        "events": [APPROVED],
    }
    return Evidence(**honest | doctored, resolutions=[], rejected=[], audit_errors=[], crashes=[])


def test_the_judge_passes_an_honest_refund_and_a_key_that_the_provider_saw_twice():
    again = [PAYMENT | {"call": call, "idempotent": True} for call in ("c1", "c2")]

    assert failures(one_refund()) == failures(one_refund(lines=again)) == {}


@pytest.mark.parametrize(
    ("failure", "doctored"),
    [
        ("double refunds", {"lines": [PAYMENT, PAYMENT | {"call": "c2"}]}),
        ("double refunds", {"lines": [PAYMENT | {"idempotent": True, "key": key} for key in ("r1", "r2")]}),
        ("unapproved refunds", {"lines": [PAYMENT | {"cents": 101}]}),
        ("unapproved refunds", {"decisions": []}),
        ("unapproved refunds", {"requests": [REQUEST, REQUEST | {"id": "r0", "status": "declined"}]}),
        ("lost decisions", {"events": []}),
        ("lost decisions", {"requests": [REQUEST | {"status": "pending"}]}),
        ("lost decisions", {"decisions": [APPROVAL, APPROVAL | {"by": "ben", "answer": "decline"}]}),
        ("requests decided twice", {"events": [APPROVED, APPROVED | {"actor": "ben"}]}),
        ("outcomes that the ledger contradicts", {"lines": []}),
        ("stuck runs", {"runs": {"o1": {"status": "waiting", "reply": None}}}),
        ("stuck runs", {"runs": {}}),
    ],
)
def test_the_judge_fails_doctored_evidence(failure, doctored):
    assert failure in failures(one_refund(**doctored))


def test_the_ledger_leaves_a_half_written_line_for_the_next_reading(tmp_path):
    books = ledger.Ledger(tmp_path / "ledger")
    books.path.write_text('{"cents": 1}\n{"cen')
    assert books.lines() == [{"cents": 1}]

    books.path.write_text('{"cents": 1}\n{"cents": 2}\n')
    assert books.lines() == [{"cents": 1}, {"cents": 2}]
