"""`okayed demo`, and the shop's whole story in Chromium, in both ways to run."""

import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from html import unescape
from uuid import UUID

import httpx2
from playwright.sync_api import expect

from okayed.demo import launch
from okayed.demo.standin import rules
from tests.support.browser import PHONE, assert_accessible, assert_fits, sign_in
from tests.support.model_server import reply
from tests.support.services import wait_until


def write(chat, message):
    chat.get_by_label("Your message").fill(message)
    chat.keyboard.press("Enter")


def ask_for_refund(chat, desk, message, order_id, amount):
    write(chat, message)
    expect(chat.get_by_role("log")).to_contain_text(f"I can refund {amount}")
    chat.get_by_role("button", name="Yes, please.").click()
    expect(chat.get_by_role("log")).to_contain_text("Waiting for a supervisor")
    desk.locator(".queue-row", has_text=order_id).click()
    expect(desk.locator("#headline")).to_contain_text(order_id)


def become(page, url, title):
    page.goto(url)
    with page.expect_navigation():
        page.get_by_role("button", name=title).click()


def test_one_refund_is_approved_and_another_declined(stack, model, new_page):
    chat, desk, history = new_page(), new_page(), new_page()
    if stack.distributed:
        model.respond = lambda body: reply(*rules.reply(body))
        stack.agents = launch.AGENTS
        password = stack.add_user("sam", "reviewer", "auditor")
        stack.start()
        for page in (chat, desk, history):
            sign_in(page, stack.url, "sam", password)
    else:
        stack.env["ANTHROPIC_API_KEY"] = ""
        stack.start("demo")
        become(desk, stack.url, "Reviewer")
        become(history, stack.url, "Auditor")
    chat.goto(f"{stack.url}/shop/")
    log = chat.get_by_role("log")

    ask_for_refund(
        chat, desk, "My blender from ORD-482913 arrived broken, can I get my money back?", "ORD-482913", "$49.90"
    )
    desk.get_by_role("button", name="Approve $49.90").click()
    expect(log).to_contain_text("I’ve refunded $49.90")
    expect(chat.locator("#orders li", has_text="Blender")).to_contain_text("$49.90 refunded")

    ask_for_refund(chat, desk, "I’d like a refund for the kettle", "ORD-481764", "$64.00")
    desk.locator("#reason").fill("The kettle has been used")
    desk.get_by_role("button", name="Decline").click()
    expect(log).to_contain_text("nothing was refunded. They said: “The kettle has been used.”")
    expect(log).not_to_contain_text("Waiting for a supervisor")
    expect(chat.locator("#orders li", has_text="refunded")).to_have_count(1)

    history.goto(f"{stack.url}/history/")
    expect(history.locator("tr", has_text="ORD-482913")).to_contain_text("Executed")
    expect(history.locator("tr", has_text="ORD-481764")).to_contain_text("Declined")


def test_a_conversation_stays_with_its_visitor_through_a_change_of_role(embedded_stack, new_page):
    url = embedded_stack.start("demo").url
    visitor, stranger = new_page(viewport=PHONE, color_scheme="dark"), new_page()
    visitor.goto(f"{url}/shop/")
    expect(visitor.get_by_text("A rule-based stand-in")).to_be_visible()
    write(visitor, "<b>Where</b> is my apron?")
    expect(visitor.get_by_role("log")).to_contain_text("on its way")
    stranger.goto(f"{url}/shop/")
    expect(stranger.get_by_role("log")).not_to_contain_text("on its way")

    for title, path in (("Finance", "/"), ("Admin", "/tools/")):
        become(visitor, f"{url}/start/", title)
        expect(visitor).to_have_url(url + path)
    visitor.goto(f"{url}/shop/")
    expect(visitor.get_by_role("log")).to_contain_text("<b>Where</b> is my apron?")
    for page in (visitor, stranger):
        assert_accessible(page)
        assert_fits(page)

    visitor.get_by_role("button", name="New conversation").click()
    expect(visitor.get_by_role("log")).not_to_contain_text("on its way")


def post(http, path, **fields):
    http.get("/accounts/login/", follow_redirects=True)
    return http.post(path, data=fields, headers={"X-CSRFToken": http.cookies["okayed_csrf"]}, follow_redirects=True)


def waiting(stack):
    with httpx2.Client(base_url=stack.url, timeout=30) as http:
        return set(
            re.findall(r'class="queue-row" data-id="(.+?)"', post(http, "/shop/sign-in/", username="priya").text)
        )


def test_the_demo_keeps_to_itself_and_can_be_started_again(embedded_stack, model):
    stack = embedded_stack
    stack.env = {"DATABASE_URL": "not the demo's", "REDIS_URL": "nor this", "OKAYED_URL": "nor this"}
    first = waiting(stack.start("demo"))
    assert len(first) == 12
    assert not model.requests
    assert [path.name for path in stack.home.iterdir()] == ["demo"]

    assert "already running" in stack.run("demo", "--port", stack.port, check=False).stderr
    assert waiting(stack) == first

    stack.kill_all()
    stack.spawn("demo", "--keep", "--port", stack.port)
    wait_until(lambda: stack.logs().count("The Okayed demo is at") == 2, what="the demo to carry on", timeout=60)
    assert waiting(stack) == first

    stack.kill_all()
    stack.start_server("demo")
    second = waiting(stack)
    assert len(second) == len(first)
    assert not second & first


def test_the_demo_opens_on_a_month_that_verifies_and_whose_records_all_open(embedded_stack):
    stack = embedded_stack.start("demo")
    folder = stack.home / "demo"
    assert "Intact" in stack.run("audit", "verify", env={"OKAYED_HOME": str(folder)}).stdout

    with closing(sqlite3.connect(folder / "okayed.sqlite3")) as database:
        names, times = zip(*database.execute("SELECT name, time FROM approvals_event ORDER BY seq"), strict=True)
        ids = [row[0] for row in database.execute("SELECT min(id) FROM approvals_request GROUP BY status, automatic")]
        [(unaccounted,)] = database.execute(
            "SELECT (SELECT sum(amount_cents) FROM demo_refund) - sum(amount_minor)"
            " FROM approvals_request WHERE status = 'succeeded'"
        )
    assert unaccounted == 0
    assert list(times) == sorted(times)
    first, last = (datetime.fromisoformat(time).replace(tzinfo=UTC) for time in (times[0], times[-1]))
    assert first + timedelta(days=29) < last < datetime.now(UTC)
    endings = ("declined", "amended", "returned", "expired", "resolved", "partly_approved", "customer_wrote")
    assert {f"request.{ending}" for ending in endings} <= set(names)

    with httpx2.Client(base_url=stack.url, timeout=30) as http:
        post(http, "/shop/sign-in/", username="omar")
        records = [http.get(f"/history/{UUID(id_)}/").raise_for_status().text for id_ in ids]
        assert any("Small refunds" in record for record in records)
        for link in {link for record in records for link in re.findall(r'<a [^>]*href="(/[^"]*)"', record)}:
            assert http.get(unescape(link), follow_redirects=True).status_code == 200, link


def test_serve_has_no_one_click_sign_in_and_no_anonymous_chat(embedded_stack):
    embedded_stack.agents = launch.AGENTS
    embedded_stack.env["OKAYED_DEMO"] = "1"
    embedded_stack.add_user("sam")
    with httpx2.Client(base_url=embedded_stack.start().url, timeout=30) as http:
        assert post(http, "/shop/sign-in/", username="sam").status_code == 404
        assert post(http, "/shop/say/", message="Hello").url.path == "/accounts/login/"
        assert "Choose who to be" not in http.get("/accounts/login/").text
