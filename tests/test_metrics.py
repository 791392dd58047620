"""What Prometheus reads, and what its key cannot."""

import uuid
from collections import Counter, defaultdict

import pytest
from prometheus_client.parser import text_string_to_metric_families

from agent import usage
from approvals.actions import monitoring
from approvals.models import Counters, Heartbeat
from tests.support.model_server import fail, say


def samples(text):
    """Each value under its name and the values of its labels, the model's aside."""
    return {
        " ".join([name.removeprefix("okayed_"), *(value for label, value in labels.items() if label != "model")]): value
        for family in text_string_to_metric_families(text)
        for name, labels, value, *_ in family.samples
    }


@pytest.fixture
def scrape(gate, client, monkeypatch):
    monkeypatch.setattr(usage, "_unsaved", defaultdict(Counter))
    headers = {"Authorization": f"Bearer {gate.key('prometheus', 'metrics')}"}
    return lambda: samples(client.get("/api/v1/metrics", headers=headers).text)


def test_waiting_requests_and_overdue_deadlines_are_measured(gate, scrape):
    assert set(scrape().values()) == {0}
    first = gate.submit(order_id="A")
    gate.clock.advance(minutes=5)
    gate.submit(order_id="B")
    now = scrape()
    assert (now["requests_waiting"], now["requests_total"], now["sweeper_lag_seconds"]) == (2, 2, 0)
    assert now["oldest_wait_seconds"] // 60 == 5

    gate.clock.advance(minutes=first.wait_minutes + 2)
    assert scrape()["sweeper_lag_seconds"] // 60 == 7
    gate.work()
    now = scrape()
    assert (now["requests_waiting"], now["sweeper_lag_seconds"], now["decisions_total expired"]) == (0, 0, 2)


def test_decisions_count_once_however_far_the_workers_have_followed_the_log(gate, shop, scrape, monkeypatch):
    shop.after_paying = lambda: 1 / 0
    gate.decide(gate.ask(order_id="A"))
    gate.decide(gate.submit(order_id="B"), "decline")
    before = scrape()
    assert (before["decisions_total approved"], before["decisions_total declined"]) == (1, 1)
    assert (before["unknown_outcomes_total"], before["requests_unknown"]) == (1, 1)

    monkeypatch.setattr(monitoring, "BATCH", 3)
    for _ in gate.events()[::3]:
        monitoring.count_events()
        assert scrape() == before
    assert Counters.objects.get().seq == len(gate.events())


def test_model_calls_add_up_across_heartbeats(gate, scrape):
    runs = []
    for step in (say("Hello."), say("Hello again."), fail(529), fail(401)):
        runs.append(gate.start(step))
        usage.save()
    now = scrape()

    assert [now[f"model_calls_total {result}"] for result in ("ok", "busy", "error")] == [2, 1, 1]
    assert now["model_latency_seconds_count"] == now["model_latency_seconds_bucket +Inf"] == 4
    assert now["model_latency_seconds_sum"] > 0
    assert now["model_tokens_total input"] == sum(run.input_tokens for run in runs) > 0
    assert now["model_tokens_total output"] == sum(run.output_tokens for run in runs) > 0
    assert now["run_failures_total"] == 1


def test_a_killed_worker_stops_counting_and_its_row_is_cleared(gate, scrape):
    for _ in range(2):
        monitoring.note_alive(worker=uuid.uuid4())
    assert scrape()["workers"] == 2
    gate.clock.advance(seconds=16)
    assert scrape()["workers"] == 0

    monitoring.note_alive(worker=uuid.uuid4())
    assert scrape()["workers"] == Heartbeat.objects.count() == 1
