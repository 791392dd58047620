"""Prometheus metrics. All are read from the database, so every web process gives the same answer."""

from collections.abc import Iterator

from django.http import HttpResponse
from ninja import Router
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from agent import usage
from approvals.actors import Role
from approvals.api.auth import KeyedRequest, MetricsKey
from approvals.api.problems import documented
from approvals.queries import monitoring
from approvals.states import Status

DECISIONS = ("approved", "partly_approved", "declined", "returned", "expired")
_TEXT = {200: {"description": "Prometheus's text format.", "content": {"text/plain": {"schema": {"type": "string"}}}}}

router = Router(tags=["Monitoring"])


@router.get("/metrics", auth=MetricsKey(), openapi_extra={"responses": _TEXT | documented(403)["responses"]})
def read_metrics(request: KeyedRequest) -> HttpResponse:
    """Totals for the whole installation, for Prometheus. Needs a `metrics` or an `audit` key."""
    request.auth.require(Role.MONITOR, Role.AUDITOR)
    return HttpResponse(generate_latest(_Installation()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _gauges()
        yield from _events()
        yield from _models()


def _gauges() -> Iterator[Metric]:
    for name, meaning, value in (
        ("requests_waiting", "Requests that wait for a person.", monitoring.count_of(Status.PENDING)),
        ("oldest_wait_seconds", "The age of the oldest waiting request.", monitoring.oldest_wait()),
        ("requests_unknown", "Requests whose outcome a person must find out.", monitoring.count_of(Status.UNKNOWN)),
        ("sweeper_lag_seconds", "How late the most overdue deadline is.", monitoring.sweeper_lag()),
        ("workers", "Live processes that do the work.", monitoring.live_workers()),
    ):
        yield GaugeMetricFamily(f"okayed_{name}", meaning, value)


def _events() -> Iterator[Metric]:
    totals = monitoring.event_totals()
    decisions = CounterMetricFamily("okayed_decisions", "People's answers, and expiries.", labels=["decision"])
    for decision in DECISIONS:
        decisions.add_metric([decision], totals[f"request.{decision}"])
    yield decisions
    yield CounterMetricFamily("okayed_requests", "Requests submitted.", totals["request.submitted"])
    yield CounterMetricFamily("okayed_unknown_outcomes", "Outcomes that became unknown.", totals["request.unknown"])
    yield CounterMetricFamily("okayed_run_failures", "Times that a run failed.", totals["run.failed"])


def _models() -> Iterator[Metric]:
    latency = HistogramMetricFamily("okayed_model_latency_seconds", "How long model calls took.", labels=["model"])
    calls = CounterMetricFamily("okayed_model_calls", "Model calls, by how they ended.", labels=["model", "result"])
    tokens = CounterMetricFamily("okayed_model_tokens", "Tokens. Input includes cached.", labels=["model", "kind"])
    for model, counts in monitoring.counters_under(usage.PREFIX).items():
        buckets = [(str(float(bound)).replace("inf", "+Inf"), counts[usage.bucket(bound)]) for bound in usage.BUCKETS]
        latency.add_metric([model], buckets, counts["microseconds"] / 1e6)
        for result in ("ok", "busy", "error"):
            calls.add_metric([model, result], counts[result])
        for kind in ("input", "cached", "output"):
            tokens.add_metric([model, kind], counts[kind])
    yield from (latency, calls, tokens)
