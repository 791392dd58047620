"""In Chromium: what the desk says when it is empty, offline, overtaken or signed out."""

import re
from zoneinfo import ZoneInfo

from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from approvals.models import Event
from tests.support.browser import assert_accessible
from tests.support.desks import press, row
from tests.support.gate import PASSWORD
from tests.test_desk import FINANCE
from tests.test_desk_browser import OFFLINE

TWO = {"rules": [{"name": "Two", "then": "review", "approvals": 2}]}
OTHERS = "waiting for groups that you are not in"


def test_an_empty_desk_differs_from_no_matches_and_from_other_groups_work(gate, open_desk):
    gate.policy(refund_order=FINANCE)
    page = open_desk()
    expect(page.get_by_text("Nothing waiting")).to_be_visible()
    expect(page.get_by_text(OTHERS)).to_be_hidden()

    gate.submit(64000, "ORD-SECRET")
    expect(page.get_by_text(OTHERS)).to_be_visible()
    assert "ORD-SECRET" not in page.content()

    gate.submit(1000, "ORD-2")
    expect(page.locator("#headline")).to_have_text("Refund order ORD-2, $10.00")
    expect(page).to_have_title("(1) Desk · Okayed")

    press(page, "/")
    page.keyboard.type("kettle\n")
    expect(page.get_by_text("No matches")).to_be_visible()
    expect(page.get_by_text("Nothing waiting")).to_be_hidden()


def test_a_restart_under_an_open_request_loses_no_note_and_no_news(gate, site, open_desk):
    mine, other = gate.submit(order_id="ORD-1"), gate.submit(order_id="ORD-2")
    page = open_desk(expected_errors=OFFLINE)
    page.get_by_label("Internal note").fill("Photos seen")

    site.stop()
    expect(page.locator("#offline")).to_contain_text(re.compile(r"Not updating since \d\d:\d\d"))
    page.get_by_role("button", name="Approve $49.90").click()
    expect(page.get_by_text("may not have been recorded")).to_be_visible()
    gate.decide(other, by="kim", work=False)
    gate.submit(order_id="ORD-3")
    site.start()

    expect(row(page, "ORD-2")).to_contain_text("kim")
    expect(row(page, "ORD-3")).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.get_by_label("Internal note")).to_have_value("Photos seen")
    press(page, "Escape", "a", "Enter")
    expect(page.locator("#headline")).to_contain_text("ORD-3")
    mine.refresh_from_db()
    assert (mine.status, mine.decided_by) == ("approved", "sam")


def test_a_decline_that_loses_to_a_colleague_says_so_and_is_logged(gate, open_desk):
    request = gate.submit(64000)
    sam, kim = open_desk(time_zone="Asia/Tokyo"), open_desk("kim", f"/requests/{request.id}/")
    on_the_way = []
    sam.route("**/answer/", lambda route: on_the_way.append(route))  # noqa: PLW0108 - Playwright cannot wrap a builtin
    sam.get_by_label("Internal note").fill("Looks odd")
    press(sam, "Escape", "d", "1", "Enter")

    press(kim, "a", "Enter")
    expect(row(sam, "ORD-1")).to_contain_text("Approved")
    on_the_way[0].continue_()

    request.refresh_from_db()
    in_tokyo = request.decided_at.astimezone(ZoneInfo("Asia/Tokyo"))
    expect(sam.locator(".bar")).to_contain_text(
        f"kim approved $640.00 at {in_tokyo:%H:%M}. Your decline was not applied."
    )
    expect(sam.get_by_label("Internal note")).to_have_value("Looks odd")
    assert Event.objects.get(name="decision.refused").personal["note"] == "Looks odd"
    assert_accessible(sam)


def test_a_changed_request_shows_old_beside_new_and_needs_a_fresh_confirmation(gate, open_desk, shop):
    gate.policy(refund_order=TWO)
    request = gate.ask(4990)
    page = open_desk()
    press(page, "a")

    gate.decide(request, by="kim", arguments={"amount_cents": 2000})

    expect(page.get_by_text("was $49.90, now $20.00")).to_be_visible()
    expect(page.get_by_text("This request changed while you had it open")).to_be_visible()
    press(page, "Enter")
    assert_accessible(page)
    request.refresh_from_db()
    assert request.status == "pending"

    page.get_by_role("button", name="Approve $20.00").click()
    expect(page.locator("#last")).to_contain_text("Approved")
    gate.work()
    assert shop.paid == [("refund_order", "ORD-1", 2000)]


def test_a_request_that_is_not_yours_says_why_and_who_can_decide(gate, open_desk):
    gate.policy(refund_order=TWO)
    request = gate.decide(gate.submit(), work=False)

    page = open_desk(path=f"/requests/{request.id}/")

    expect(page.get_by_text("You have already approved this. It still needs 1 reviewer.")).to_be_visible()
    expect(row(page, "ORD-1")).to_contain_text("1 of 2")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)


def test_someone_signed_out_signs_in_and_is_back_at_the_same_request(gate, open_desk):
    _, second = gate.submit(order_id="ORD-1"), gate.submit(order_id="ORD-2")
    page = open_desk(expected_errors=("WebSocket connection", "status of 401"))
    press(page, "j")
    expect(page.locator("#headline")).to_contain_text("ORD-2")

    Session.objects.all().delete()
    press(page, "a", "Enter")
    page.fill("[name=login]", "sam")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")

    expect(page.locator("#headline")).to_contain_text("ORD-2")
    second.refresh_from_db()
    assert second.status == "pending"
