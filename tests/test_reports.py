"""Reports add up rightly, and a sample can be drawn again."""

import csv
import io
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from approvals.models import Event

REPORTS, SAMPLE = "/history/reports/", "/history/sample/"


@pytest.fixture
def auditor(gate, client):
    """At 20:00 UTC, when it is already tomorrow in Tokyo."""
    gate.clock.offset = datetime(2030, 3, 10, 20, tzinfo=UTC) - timezone.now()
    client.force_login(gate.user("omar", "auditor"))
    return client


def table(response, name):
    body = re.search(rf'id="{name}".*?<tbody>(.*?)</tbody>', response.text, re.DOTALL)[1]
    return [" ".join(re.sub(r"<.*?>", " ", row).split()) for row in body.split("</tr>")[:-1]]


def drawn(response):
    return set(re.findall(r'href="/history/([0-9a-f-]{36})/"', response.text))


def download(client, address, **button):
    async def read(response):
        return b"".join([chunk async for chunk in response.streaming_content])

    return async_to_sync(read)(client.post(address.replace("sample/", "sample.csv"), button))


def test_the_figures_are_right_in_the_viewers_zone(gate, auditor):
    first, second, third, fourth, _ = (gate.submit(order_id=name, customer=name) for name in "ABCDE")
    gate.decide(first, viewed_ms=2999)
    gate.clock.advance(minutes=10)
    gate.decide(second, "decline", viewed_ms=3000)
    gate.decide(third, arguments={"amount_cents": 100})
    gate.clock.advance(minutes=20)
    gate.decide(fourth, "return", by="priya")
    gate.policy(refund_order={"default": "allow"})
    gate.submit(order_id="F", customer="F")
    today = auditor.get(REPORTS)

    assert len(table(today, "days")) == 30
    assert table(today, "days")[-1] == "Sun 10 Mar 2030 6 1 2 2 0 0 1"
    assert table(today, "waits")[:4] == [
        "Under 1 min 1 25%",
        "1 to 5 min 0 0%",
        "5 to 15 min 2 50%",
        "15 min to 1 h 1 25%",
    ]
    assert re.findall(r"<dd>(.*?)</dd>", today.text) == ["6", "17%", "10 min", "30 min"]
    assert table(today, "reviewers") == ["sam 3 1 67% 50% of 2 timed", "priya 1 0 0% Not timed"]

    gate.clock.advance(days=1)
    gate.policy(refund_order={"default": "block"})
    gate.submit()
    auditor.force_login(gate.user("omar"))
    auditor.cookies["okayed_zone"] = "Asia/Tokyo"
    days = table(auditor.get(REPORTS, {"since": "2030-03-10", "until": "2030-03-12"}), "days")
    assert [row.split(" 2030 ")[1] for row in days] == ["0 0 0 0 0 0 0", "6 1 2 2 0 0 1", "1 0 0 0 1 0 0"]


@pytest.mark.parametrize(
    ("path", "query", "words"),
    [
        (REPORTS, "", "No requests in this period"),
        (REPORTS, "since=2020-01-01", "at most 366 days"),
        (REPORTS, "until=soon", "valid date"),
        (REPORTS, "until=0001-01-01", "needs correcting"),
        (REPORTS, "since=2030-03-02&until=2030-03-01", "before the first day"),
        (SAMPLE, "", "Nothing to draw from"),
        (SAMPLE, "size=501", "less than or equal to 500"),
        (SAMPLE, "seed=a b", "Use only A to Z"),
        (SAMPLE, "zone=../x", "must be a time zone"),
        (SAMPLE, "through=x", "number of an event"),
        (SAMPLE, "through=999", "which this log does not have"),
        (SAMPLE, "over=lots", "Write it like"),
    ],
)
def test_a_page_says_why_it_has_nothing_to_show(auditor, path, query, words):
    assert words in auditor.get(f"{path}?{query}", follow=True).text


def test_a_sample_stays_the_same_and_the_documented_method_gives_it(gate, auditor, tmp_path, monkeypatch, capsys):
    for number in range(32):
        gate.decide(gate.submit(number * 100, f"ORD-{number}"), "decline", work=False)
    still_open = gate.submit(9000, "OPEN")
    address = auditor.get(SAMPLE, {"over": "1", "seed": "audit-1", "since": "2030-03-10", "until": "2030-03-10"}).url
    first = auditor.get(address)
    assert "25 of 30 requests" in first.text

    gate.clock.offset += timedelta(minutes=1)
    for request in (still_open, gate.submit(9000, "LATER")):
        gate.decide(request, "decline", work=False)
    auditor.cookies["okayed_zone"] = "Asia/Tokyo"
    again = auditor.get(address)
    assert "25 of 30 requests" in again.text
    assert drawn(again) == drawn(first)
    assert drawn(auditor.get(f"{address}&size=5")) < drawn(first)
    assert drawn(auditor.get(f"{address}&seed=audit-2")) != drawn(first)

    rows = csv.DictReader(io.StringIO(download(auditor, address).decode("utf-8-sig")))
    assert {row["request"] for row in rows} == drawn(first)
    assert Event.objects.get(name="audit.exported").signed["data"]["filters"]["seed"] == "audit-1"

    docs = (Path(__file__).parents[1] / "docs/reports.md").read_text(encoding="utf-8")
    (tmp_path / "population.csv").write_bytes(download(auditor, address, population=""))
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", docs, re.DOTALL)[1], {})
    assert set(capsys.readouterr().out.split()) == drawn(first)
