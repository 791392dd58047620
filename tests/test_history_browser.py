"""An auditor's question, answered in Chromium on the real ASGI application."""

import csv
import io
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone
from playwright.sync_api import expect

from approvals.models import Event, Request
from approvals.pages import attachments
from tests.support.browser import PHONE, assert_accessible
from tests.support.desks import site  # noqa: F401

ZONE = "Asia/Tokyo"
MONDAY = datetime(2026, 3, 2, tzinfo=ZoneInfo(ZONE))
RULE = {"name": "Large refunds", "then": "review", "over": "100.00 USD"}


@pytest.fixture
def auditors_page(gate, site, client, new_page):  # noqa: F811
    def signed_in(**options):
        client.force_login(gate.user("ida", "auditor"))
        session = client.cookies[settings.SESSION_COOKIE_NAME]
        page = new_page(**options)
        page.context.add_cookies([{"name": session.key, "value": session.value, "url": site.url}])
        return page

    return signed_in


def download(page, name):
    with page.expect_download() as started:
        page.get_by_text(name).click()
    return started.value.path()


def test_an_auditor_answers_and_downloads_in_five_interactions(gate, site, auditors_page, monkeypatch):  # noqa: F811
    def travel(**delta):
        gate.clock.offset += MONDAY + timedelta(**delta) - timezone.now()

    def refund(order, cents, answer="approve", **when):
        travel(**when)
        gate.decide(gate.submit(cents, order, customer=f"顧客 {order}"), answer, work=False)

    monkeypatch.setattr(attachments, "CHUNK_CHARS", 100)
    travel(days=-1)
    gate.user("sam")
    gate.policy(refund_order={"rules": [RULE]})
    refund("TOO-EARLY", 30000, minutes=-1)
    refund("FIRST", 64000, minutes=1)
    refund("SMALL", 20000, days=1)
    refund("DECLINED", 30000, "decline", days=2)
    refund("LAST", 20001, days=7, minutes=-1)
    refund("TOO-LATE", 30000, days=7, minutes=1)
    travel(days=9)
    page = auditors_page(time_zone=ZONE)
    page.goto(f"{site.url}/accounts/logout/")  # Like the sign-in page, it tells the server the zone.
    page.goto(f"{site.url}/history/")
    requests, last = list(Request.objects.order_by("seq").values()), Event.objects.latest("seq").seq

    page.get_by_role("link", name="Last week").click()
    page.wait_for_url("**since=2026-03-02*")
    page.get_by_label("Outcome").select_option(label="Approved by people")
    page.get_by_label("Amount over").press_sequentially("$200\n")
    expect(page.locator("#summary")).to_contain_text("$840.01 in all")
    expect(page.locator(".row-link")).to_have_text(["Refund order LAST", "Refund order FIRST"])
    file = download(page, "Download CSV")
    page.get_by_role("link", name="Refund order FIRST").click()

    for text in ("What sam saw", "FIRST, $640.00", "Over $100.00", "Large refunds", "Policy version 1, published"):
        expect(page.locator("#seen")).to_contain_text(text)
    assert file.read_bytes().startswith(b"\xef\xbb\xbfrequest,")
    with file.open(encoding="utf-8-sig", newline="") as text:
        rows = [(row["customer"], row["amount"], row["approved_by"], row["rules"]) for row in csv.DictReader(text)]
    assert rows == [("顧客 FIRST", "640.00", "sam", "Large refunds"), ("顧客 LAST", "200.01", "sam", "Large refunds")]

    page.goto(f"{site.url}/history/events/")
    expect(page.locator("tbody tr").first).to_contain_text(f"Zone: {ZONE}")
    assert_accessible(page)
    call_command("audit", "verify", download(page, "Download the whole log"), stdout=(report := io.StringIO()))
    assert report.getvalue().startswith(f"Intact: {last + 2} events")
    assert str(last + 2) in download(page, "Download a checkpoint").read_text()

    assert gate.events(seq__gt=last) == ["audit.exported", "audit.exported"]
    assert list(Request.objects.order_by("seq").values()) == requests


@pytest.mark.parametrize("javascript", [True, False])
def test_the_list_marks_a_changed_amount_by_itself(gate, site, auditors_page, javascript):  # noqa: F811
    changed, _ = gate.submit(64000, "CHANGED"), gate.submit(5000, "INTACT")
    page = auditors_page(java_script_enabled=javascript)
    page.goto(f"{site.url}/history/?tool=refund_order")
    expect(page.locator("#verdict")).to_have_text("Rows match the signed log")
    expect(page.locator("#summary")).to_contain_text("$690.00 in all")

    Request.objects.filter(id=changed.id).update(amount_minor=1999)
    page.goto(f"{site.url}/history/?tool=refund_order")

    expect(page.get_by_role("alert").filter(has_text="The table says $19.99, but $640.00 was signed")).to_be_visible()
    expect(page.locator("tr.differs .row-link")).to_have_text(["Refund order CHANGED"])
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.locator("#verdict")).not_to_contain_text("match")
    expect(page.get_by_label("Tool")).to_have_value("refund_order")


def test_the_list_vouches_only_for_the_rows_that_it_shows(gate, site, auditors_page):  # noqa: F811
    gate.submit(64000)
    page, held = auditors_page(expected_errors=["(of|Code) 500"]), []
    page.route("**/history/check/*", lambda route: held.append(route))  # noqa: PLW0108
    Request.objects.update(amount_minor=1999)

    def load():
        with page.expect_request("**/history/check/*"):
            page.goto(f"{site.url}/history/")
        expect(page.locator("#summary")).to_contain_text("1 request")
        expect(page.locator("#verdict")).to_have_text("Rows not checked yet")
        return held.pop()

    load().fulfill(status=500)
    expect(page.locator("#verdict .danger")).to_contain_text("Rows could not be checked")

    check = load()
    expect(page.locator("tbody")).to_contain_text("$19.99")
    Request.objects.update(amount_minor=64000)
    check.continue_()
    expect(page.locator("#verdict")).to_have_text("Rows match the signed log")
    expect(page.locator("tbody")).to_contain_text("$640.00")


def test_a_phone_folds_the_filters_unless_one_needs_correcting(gate, site, auditors_page):  # noqa: F811
    gate.submit(64000)
    page = auditors_page(viewport=PHONE)
    page.goto(f"{site.url}/history/?over=200")
    expect(page.get_by_label("Amount over")).to_be_hidden()

    page.get_by_text("Filters 1 set").click()
    page.get_by_label("Amount over").fill("49,90")
    page.get_by_role("button", name="Filter", exact=True).click()
    expect(page.get_by_text("with a point before decimals")).to_be_visible()
