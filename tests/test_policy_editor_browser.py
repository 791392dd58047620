"""An admin sets the refund rules in Chromium, with no code."""

from django.conf import settings
from playwright.sync_api import expect

from tests.support.browser import assert_accessible


def test_an_admin_sets_limits_and_refunds_go_the_right_way(gate, site, client, new_page):
    for name in ("priya", "femi"):
        gate.user(name, groups=["finance"])
    gate.decide(gate.submit(1500, "ORD-OLD", customer="grace"), "decline")
    client.force_login(gate.user("alex", "admin"))
    cookie = client.cookies[settings.SESSION_COOKIE_NAME]
    page = new_page()
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": site.url}])
    page.goto(f"{site.url}/tools/")
    page.get_by_role("link", name="Add rules of refund_order").click()

    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Automatic").check()
    page.get_by_label("Up to and including").fill("$20")
    page.get_by_label("At most").fill("50")
    expect(page.locator("#sentence")).to_have_text(
        "Up to $20.00 runs automatically, at most $50.00 per customer a day."
    )
    page.get_by_role("button", name="Save to draft").click()

    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Over", exact=True).fill("500")
    page.get_by_label("People who must approve").fill("2")
    page.get_by_label("From the group").fill("Finance")
    page.get_by_role("button", name="Save to draft").click()

    page.wait_for_load_state()
    page.get_by_label("Amount", exact=True).fill("500.01")
    expect(page.locator("#verdict")).to_contain_text("Over $500.00 needs 2 people from finance.")
    page.get_by_role("link", name="Review and publish").click()
    expect(page.locator("#replay")).to_contain_text("declined")
    assert_accessible(page)
    page.get_by_label("Reason").fill("Small refunds are not worth a person's time.")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Version 1 of the policy is in force.")).to_be_visible()

    def route(cents, order, customer):
        request = gate.submit(cents, order, customer=customer)
        return (
            "automatic" if request.automatic else [(need["approvals"], need["groups"]) for need in request.requirements]
        )

    routes = [route(cents, f"ORD-{cents}", f"customer-{cents}") for cents in (2000, 2001, 50000, 50001)]
    assert routes == ["automatic", [(1, [])], [(1, [])], [(2, ["finance"])]]
    assert [route(2000, f"ORD-{number}", "ada") for number in range(3)] == ["automatic", "automatic", [(1, [])]]
