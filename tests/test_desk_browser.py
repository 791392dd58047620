"""The desk in Chromium, on real processes."""

import itertools
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, assert_fits, sign_in
from tests.support.model_server import call, say
from tests.support.stack import PASSWORD

OFFLINE = ("WebSocket connection", "ERR_CONNECTION", "ERR_EMPTY_RESPONSE")


class Office:
    def __init__(self, stack, model, new_page):
        self.stack, self.model, self.new_page = stack, model, new_page
        self.orders = itertools.count(1)
        model.respond = self.respond
        stack.agents = "tests.support.shop"
        stack.env["PYTHONPATH"] = str(Path(__file__).parents[1])
        stack.add_user("sam")
        self.api = stack.api(stack.add_key("shop", "agent"))
        stack.start()

    def respond(self, body):
        if len(body["messages"]) > 1:
            return say("Done.")
        return call("refund_order", order_id=f"ORD-{next(self.orders)}", amount_cents=4990)

    def ask(self):
        run = self.api.write("/runs", agent="support", message="My blender arrived broken.", customer="ada")
        self.api.wait_for(f"/runs/{run['id']}", "waiting")

    def desk(self, name="sam", **options):
        page = self.new_page(**options)
        sign_in(page, self.stack.url, name, PASSWORD)
        expect(page.locator("#connection")).to_contain_text("Live")
        return page


@pytest.fixture
def office(embedded_stack, model, new_page):
    return Office(embedded_stack, model, new_page)


def test_a_hold_is_lifted_from_the_warning_that_names_it(office):
    office.ask()
    page = office.desk()
    page.fill("#reason", "Too late")
    page.get_by_role("button", name="Decline").click()
    expect(page.locator("#last")).to_contain_text("Declined")
    office.ask()

    page.get_by_role("link", name="Lift its hold").click()
    expect(page.locator("#connection")).to_contain_text("Live")
    page.get_by_label("Reason to lift it").fill("Photos arrived")
    assert_accessible(page)
    page.keyboard.press("Enter")

    expect(page.get_by_text("sam lifted its hold")).to_be_visible()


def test_a_request_arrives_by_itself_and_is_followed_until_it_is_executed(stack, model, new_page):
    office = Office(stack, model, new_page)
    page = office.desk()
    expect(page.get_by_text("Nothing waiting")).to_be_visible()

    office.ask()
    office.ask()
    expect(page.locator("#headline")).to_have_text("Refund order ORD-1, $49.90")
    expect(page).to_have_title("(2) Desk · Okayed")
    assert_accessible(page)
    page.get_by_role("button", name="Approve $49.90").dblclick(delay=60)

    expect(page.locator("#last")).to_contain_text("Executed")
    expect(page.locator("#headline")).to_have_text("Refund order ORD-2, $49.90")
    page.get_by_label("Reason").fill("Already replaced")
    page.get_by_role("button", name="Decline").click()
    expect(page.locator("#last")).to_contain_text("Declined")
    expect(page.get_by_text("Nothing waiting")).to_be_visible()


def test_the_keyboard_approves_declines_and_amends(office):
    for _ in range(3):
        office.ask()
    page = office.desk(color_scheme="dark")

    page.keyboard.press("a")
    page.keyboard.down("Enter")
    expect(page.locator("#headline")).to_contain_text("ORD-2")
    page.keyboard.press("a")
    page.keyboard.down("Enter")  # Still held, so this is a repeat.
    page.keyboard.up("Enter")
    page.keyboard.type("d1")
    assert_accessible(page)
    page.keyboard.press("Enter")
    expect(page.locator("#last")).to_contain_text("Declined Refund order ORD-2")

    expect(page.locator("#headline")).to_contain_text("ORD-3")
    page.keyboard.press("e")
    expect(page.get_by_label("New amount")).to_be_focused()
    page.keyboard.type("$20\n")
    expect(page.get_by_text("Change $49.90 to $20.00?")).to_be_visible()
    expect(page.locator(".bar[data-settling]")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator("#last")).to_contain_text("Executed Refund order ORD-3, $20.00")


def test_a_request_decided_elsewhere_greys_out_in_place_and_the_note_is_kept(office):
    office.stack.add_user("kim")
    office.ask()
    office.ask()
    sam, kim = office.desk(), office.desk("kim", viewport=PHONE)
    sam.get_by_label("Internal note").fill("Looks odd")
    second = sam.locator(".queue-row").nth(1).bounding_box()

    kim.get_by_role("link", name="ORD-1").click()
    assert_fits(kim)
    assert_accessible(kim)
    kim.get_by_role("button", name="Approve $49.90").click()

    expect(sam.locator(".bar")).to_contain_text("kim approved $49.90 at")
    expect(sam.get_by_label("Internal note")).to_have_value("Looks odd")
    expect(sam.locator(".queue-row").first).to_contain_text("Executed")
    assert sam.locator(".queue-row").nth(1).bounding_box() == second


def test_an_open_desk_says_when_it_is_offline_and_catches_up(office):
    page = office.desk(expected_errors=OFFLINE)

    office.stack.kill_all()
    expect(page.get_by_text("Not updating since")).to_be_visible()
    expect(page.get_by_text("Nothing waiting")).to_be_hidden()
    office.stack.start()
    office.ask()

    expect(page.locator("#headline")).to_contain_text("ORD-1", timeout=15_000)
    expect(page.get_by_text("Not updating since")).to_be_hidden()
