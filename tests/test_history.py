"""The history answers an auditor's questions, and a record shows what was seen."""

import re
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.html import strip_tags

from approvals.actions.claim import claim
from approvals.actions.decide import add_note
from approvals.actions.outcomes import give_up, report, resolve_unknown
from approvals.actions.submit import add_customer_message, submit
from approvals.audit.wording import describe
from approvals.calls import Call, Origin, ToolSpec
from approvals.errors import Conflict
from approvals.models import Request
from approvals.models.fields import written
from approvals.money import Money
from approvals.queries import history
from approvals.queries.records import get_trail
from tests.support.gate import OPERATOR, SERVICE

SMALL = {"name": "Small", "then": "allow", "up_to": "20.00 USD"}
LARGE = {"name": "Large", "then": "review", "over": "500.00 USD", "approvals": 2}


@pytest.fixture
def auditor(gate, client):
    client.force_login(gate.user("ida", "auditor"))
    gate.user("sam")
    return client


def subjects(client, **filters):
    return [row.request.subject for row in client.get("/history/", filters).context["page"].rows]


def words(response, section=None):
    html = response.text
    if section:
        html = re.search(rf'<section[^>]* id="{section}".*?</section>', html, re.DOTALL)[0]
    return " ".join(strip_tags(html).split())


def pay(minor, currency):
    spec = ToolSpec(name="pay", subject="to", amount=Money("minor", currency=currency, minor_units=True))
    call = Call(spec=spec, arguments={"to": currency, "minor": minor})
    return submit(actor=SERVICE, call=call, origin=Origin(service="shop"), request_id=uuid.uuid4())


def test_only_auditors_see_the_history_and_they_cannot_post(gate, client):
    paths = ["/history/", f"/history/{gate.submit().id}/"]
    assert [client.get(path).status_code for path in paths] == [302, 302]
    client.force_login(gate.user("max", "reviewer", "admin"))
    assert [client.get(path).status_code for path in paths] == [403, 403]
    client.force_login(gate.user("ida", "auditor"))
    assert [client.get(path).status_code for path in paths] == [200, 200]
    assert [client.post(path).status_code for path in paths] == [405, 405]
    assert client.get(f"/history/{uuid.uuid4()}/").status_code == 404


def test_each_filter_narrows_the_list_and_the_summary_adds_it_up(gate, auditor):
    gate.policy(refund_order={"rules": [SMALL, LARGE]})
    gate.ask(1000, "A")
    gate.decide(gate.ask(20000, "B", customer="bob"))
    gate.decide(gate.ask(20001, "C"), "decline", by="kim")
    gate.decide(gate.ask(64000, "D"))
    pay(300, "JPY")

    for filters, expected in [
        ({}, "JPY D C B A"),
        ({"tool": "pay"}, "JPY"),
        ({"over": "200"}, "JPY D C"),
        ({"over": "$200", "up_to": "1,000.50 usd"}, "D C"),
        ({"up_to": "200"}, "B A"),
        ({"outcome": "by_people"}, "B"),
        ({"outcome": "automatic"}, "A"),
        ({"outcome": "declined"}, "C"),
        ({"decider": "Sam"}, "D B"),
        ({"rule": "Large"}, "D"),
        ({"customer": " BOB "}, "B"),
        ({"subject": "c"}, "C"),
    ]:
        assert subjects(auditor, **filters) == expected.split(), filters
    assert "in all" not in words(auditor.get("/history/"))
    page = words(auditor.get("/history/?whole=yes"))
    assert "5 requests, 1 automatic ¥300 in all, ¥0 executed $1,050.01 in all, $210.00 executed" in page
    assert "$10.00 Executed Automatic Small" in page
    assert "$200.01 Declined kim" in page


def test_days_are_counted_in_the_viewers_zone(gate, auditor):
    gate.clock.offset = datetime(2020, 3, 1, 20, tzinfo=UTC) - timezone.now()
    gate.submit()
    assert subjects(auditor, since="2020-03-01", until="2020-03-01") == ["ORD-1"]
    auditor.cookies["okayed_zone"] = "Asia/Tokyo"
    assert subjects(auditor, until="2020-03-01") == []
    assert subjects(auditor, since="2020-03-02", until="2020-03-02") == ["ORD-1"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("over=49,90", "with a point before decimals"),
        ("over=5 ABC", "is not a currency"),
        ("over=$49 EUR", "names both USD and EUR"),
        ("over=50&up_to=49", "more than the lower limit"),
        ("over=$49&up_to=50 EUR", "both in one currency"),
        ("until=9999-12-31", "less than or equal"),
        ("since=2020-02-02&until=2020-02-01", "before the first day"),
        ("customer=%00", "Null characters"),
        ("before=x", "number of an event"),
    ],
)
def test_a_bad_filter_says_what_is_wrong_and_lists_nothing(gate, auditor, query, message):
    gate.submit()
    page = words(auditor.get(f"/history/?{query}"))
    assert message in page
    assert "ORD-1" not in page


def test_pages_neither_skip_nor_repeat_as_requests_arrive(gate, auditor, monkeypatch):
    monkeypatch.setattr(history, "PAGE_SIZE", 2)
    for name in "ABCDE":
        gate.submit(order_id=name)
    first = auditor.get("/history/").context["page"]
    gate.submit(order_id="F")
    second = auditor.get("/history/", {"before": first.older}).context["page"]

    assert [row.request.subject for row in first.rows + second.rows] == list("EDCB")
    assert subjects(auditor, before=second.older) == ["A"]
    assert subjects(auditor, after=second.newer) == ["E", "D"]
    assert "Nothing older" in words(auditor.get("/history/?before=1"))


def test_more_rows_take_no_more_queries(gate, auditor):
    def queries():
        gate.decide(gate.submit(), work=False)
        with CaptureQueriesContext(connection) as captured:
            auditor.get("/history/")
        return len(captured)

    assert queries() == queries() == queries()


def test_a_record_is_frozen_at_each_decision_under_the_rule_of_the_time(gate, auditor, shop):
    gate.policy(refund_order={"rules": [LARGE]})
    request = gate.decide(gate.ask(64000, message="<b>Broken</b>"))
    add_customer_message(actor=SERVICE, run_id=request.run_id, text="Hurry up")
    gate.decide(request, by="kim")
    gate.policy(refund_order={"rules": [LARGE | {"over": "900.00 USD"}]})
    Request.objects.update(amount_minor=1999)

    last = words(auditor.get(f"/history/{request.id}/"), "seen")
    first = words(auditor.get(f"/history/{request.id}/", {"decision": request.decisions.earliest("seq").seq}), "seen")
    assert "What kim saw" in last
    assert "Hurry up" in last
    assert "What sam saw" in first
    assert "Hurry up" not in first
    for expected in ("ORD-1, $640.00", "Over $500.00 needs 2 people", "version 1", "&lt;b&gt;Broken", "Order total"):
        assert expected in first


def test_a_record_does_not_pass_off_a_reviewers_change_as_what_they_saw(gate, auditor):
    request = gate.decide(gate.ask(4990), by="kim", arguments={"amount_cents": 2000}, reason="Only the jug")

    seen = words(auditor.get(f"/history/{request.id}/"), "seen")
    for expected in ("What kim changed it to", "$49.90", "$20.00", "No named rule"):
        assert expected in seen


def test_a_shared_symbol_takes_its_currency_from_the_code(auditor):
    canadian, _ = pay(5000, "CAD"), pay(5000, "USD")

    assert auditor.get("/history/", {"over": "$49 CAD"}).context["page"].seqs == [canadian.seq]


def test_the_timeline_tells_amendments_notes_and_refused_attempts(gate, auditor):
    request = gate.ask(4990)
    add_note(actor=gate.user("sam").as_actor(), request_id=request.id, note="Asked the warehouse")
    gate.decide(request, by="kim", arguments={"amount_cents": 2000}, reason="Only the jug")
    with pytest.raises(Conflict):
        gate.decide(request, "decline", note="Suspect fraud")

    response = auditor.get(f"/history/{request.id}/")
    told = (
        "The support agent proposed.*sam added an internal note.*Asked the warehouse.*kim changed the arguments"
        r".*\$49.90 to \$20.00.*kim approved.*Only the jug.*Executed.*sam tried to decline, and was refused"
        ".*kim already approved.*Suspect fraud"
    )
    assert re.search(told, words(response, "timeline"))
    assert "New authority: kim" in words(response)
    assert f'href="/runs/{request.run_id}/"' in response.text


def test_a_late_outcome_that_contradicts_a_person_is_flagged(gate, auditor):
    request = gate.decide(gate.submit(), work=False)
    claim(actor=SERVICE, request_id=request.id)
    give_up(actor=SERVICE, request_id=request.id, cause="It timed out.")
    resolve_unknown(actor=gate.user("sam").as_actor(), request_id=request.id, happened=False)
    report(actor=SERVICE, request_id=request.id, ok=True, result="Paid")

    assert "the tool succeeded, which contradicts what sam recorded" in words(auditor.get(f"/history/{request.id}/"))


def test_folding_a_requests_events_rebuilds_its_row(gate):
    request = gate.decide(gate.ask(), arguments={"amount_cents": 2000})
    folded = get_trail(actor=OPERATOR, request_id=request.id).latest
    for field in written(Request):
        assert getattr(folded, field.attname) == getattr(request, field.attname), field.name


def test_every_event_that_the_gate_records_has_its_own_wording():
    def has_wording(name):
        return not describe(name, actor="sam").text.startswith(
            f"{name.replace('.', ' ').replace('_', ' ').capitalize()},"
        )

    source = "".join(path.read_text() for path in (Path(__file__).parents[1] / "approvals/actions").glob("*.py"))
    names = set(re.findall(r'"((?:request|decision|hold|call|policy|person|key)\.[a-z_]+)"', source))
    assert len(names) > 20
    assert [name for name in names if not has_wording(name)] == []
    assert describe("webhook.sent_again", actor="sam").text == "Webhook sent again, by sam"
