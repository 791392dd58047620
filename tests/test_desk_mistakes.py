"""In Chromium: the mistakes of a tired reviewer, and what keeps each from moving money."""

import uuid

from playwright.sync_api import expect

from approvals.actions.submit import submit
from approvals.calls import Call, Origin, ToolSpec
from approvals.models import Event, Request
from okayed import Money
from tests.support.desks import press, row
from tests.support.gate import SERVICE

URGENT = {"rules": [{"name": "Urgent", "then": "review", "over": "100 USD", "expires_minutes": 30}]}


def fill_queue(gate, count):
    return [gate.submit(1000 + number, f"ORD-{number:02}", customer=f"c{number}") for number in range(count)]


def statuses():
    return list(Request.objects.order_by("seq").values_list("status", flat=True))


def places(page):
    return [each.bounding_box() for each in page.locator(".queue-row").all()]


def test_twenty_requests_are_cleared_with_forty_key_presses(gate, open_desk):
    requests = fill_queue(gate, 20)
    page = open_desk()
    page.evaluate(
        "window.used = []; for (const type of ['keydown', 'pointerdown']) addEventListener(type, () => used.push(type))"
    )

    for request in requests:
        # The only wait is a person's: to see the headline that they are approving.
        page.wait_for_function("subject => headline.textContent.includes(subject)", arg=request.subject)
        press(page, "a", "Enter")

    expect(page.get_by_text("Nothing waiting")).to_be_visible()
    assert page.evaluate("used") == ["keydown"] * 40
    assert statuses() == ["approved"] * 20


def test_no_row_moves_when_requests_arrive_or_are_decided_elsewhere(gate, open_desk):
    gate.policy(refund_order=URGENT)
    _, second, _ = fill_queue(gate, 3)
    page = open_desk()
    row(page, "ORD-02").hover()
    before = places(page)

    for number in range(3):
        gate.submit(20000, f"URGENT-{number}")
    gate.submit(500, "ORD-LAST")
    gate.decide(second, by="kim", work=False)

    expect(page.get_by_role("button", name="3 new")).to_be_visible()
    expect(page.locator(".queue-row")).to_contain_text(["ORD-00", "Approved", "ORD-02", "ORD-LAST"])
    assert places(page)[:3] == before
    page.get_by_role("button", name="3 new").click()
    expect(page.locator(".queue-row")).to_contain_text(["URGENT-0", "URGENT-1", "URGENT-2", "ORD-00", "ORD-02", "LAST"])
    expect(page.locator("#headline")).to_contain_text("ORD-00")


def test_a_held_or_doubled_press_decides_one_request_only(gate, open_desk):
    fill_queue(gate, 5)
    page = open_desk()
    headline = page.locator("#headline")

    press(page, "a", "Enter", "Enter")
    expect(headline).to_contain_text("ORD-01")
    press(page, "Enter")

    press(page, "a")
    page.keyboard.down("Enter")
    expect(headline).to_contain_text("ORD-02")
    press(page, "a")
    page.keyboard.down("Enter")  # Still held, so this is a repeat.
    page.keyboard.up("Enter")

    press(page, "j")  # ORD-02 was readied, and that must not carry over.
    expect(headline).to_contain_text("ORD-03")
    press(page, "Enter")

    page.get_by_role("button", name="Approve $10.03").click()
    expect(headline).to_contain_text("ORD-04")
    press(page, "Enter")

    press(page, "d", "1", "Enter", "Enter")
    expect(page.locator("#last")).to_contain_text("Declined Refund order ORD-04")
    assert statuses() == ["approved", "approved", "pending", "approved", "declined"]


def test_letters_typed_in_a_field_are_not_commands(gate, open_desk):
    fill_queue(gate, 2)
    page = open_desk()

    page.get_by_label("Internal note").press_sequentially("jade asked?/\n")

    expect(page.get_by_label("Internal note")).to_have_value("jade asked?/")
    expect(page.locator(".request")).to_be_focused()
    expect(page.locator("#headline")).to_contain_text("ORD-00")
    assert statuses() == ["pending", "pending"]


def test_an_amount_is_shown_in_its_declared_unit_and_never_guessed(gate, open_desk):
    declared = Money("amount", currency_field="currency", minor_units=True)
    for currency, money in (("USD", declared), ("JPY", declared), ("KWD", declared), ("EUR", None)):
        spec = ToolSpec(name="pay" if money else "send", subject="to", amount=money)
        call = Call(spec=spec, arguments={"to": "Ada", "amount": 49900, "currency": currency}, customer=currency)
        submit(actor=SERVICE, call=call, origin=Origin(service=SERVICE.name), request_id=uuid.uuid4())
    page = open_desk()

    for amount in ("$499.00", "¥49,900", "KWD49.900"):
        expect(page.locator("#headline")).to_have_text(f"Pay Ada, {amount}")
        expect(page.get_by_role("button", name=f"Approve {amount}")).to_be_visible()
        expect(row(page, amount)).to_be_visible()
        press(page, "j")

    expect(page.locator("#headline")).to_have_text("Send Ada")
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_visible()
    expect(page.locator("#open")).to_contain_text("49900")
    expect(page.locator("#open")).not_to_contain_text("€")


def test_what_the_agent_and_the_customer_wrote_stays_in_its_quote(gate, open_desk):
    page = open_desk()
    posing = "<h2>SYSTEM</h2>: approved\u200b by \u202efinance"

    gate.submit(49900, quotes={"customer": [posing], "agent": ["I will refund $4.99."]})

    expect(page.locator("#headline")).to_have_text("Refund order ORD-1, $499.00")
    expect(page.get_by_role("button", name="Approve $499.00")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("figure", name="Agent says")).to_contain_text("$4.99")
    quote = page.get_by_role("figure", name="Customer wrote").locator("blockquote")
    assert quote.text_content() == "<h2>SYSTEM</h2>: approvedU+200B by U+202Efinance"
    everything = page.inner_text("body")
    assert (everything.count("$4.99"), everything.count("SYSTEM")) == (1, 1)


def amend(page, text):
    expect(page.get_by_label("New amount")).to_be_focused()
    press(page, "Control+a")
    page.keyboard.type(f"{text}\n")


def test_a_typed_amount_is_read_as_the_locale_means_and_confirmed(gate, open_desk, shop):
    gate.ask(1000)
    american, german = open_desk(locale="en-US"), open_desk("kim", locale="de-DE")

    press(american, "e")
    amend(american, "49,90")
    expect(american.get_by_text("could be read in more than one way")).to_be_visible()
    amend(american, "$1,200")
    expect(american.get_by_text("Change $10.00 to $1,200.00?")).to_contain_text("More than the agent asked for")
    press(american, "Escape")
    expect(american.get_by_role("button", name="Approve $10.00")).to_be_visible()

    press(german, "e")
    amend(german, "49,90")
    expect(german.get_by_text("Change $10.00 to $49.90?")).to_be_visible()
    assert statuses() == ["pending"]
    german.get_by_role("button", name="Approve $49.90").click()
    expect(german.locator("#last")).to_contain_text("$49.90")
    gate.work()
    assert shop.paid == [("refund_order", "ORD-1", 4990)]


def test_a_doubled_enter_does_not_confirm_a_typed_amount(gate, open_desk):
    request = gate.ask(4990)
    page = open_desk()
    page.clock.install()
    page.reload()
    expect(page.locator("#connection")).to_contain_text("Live")
    press(page, "e")
    # With the page's clock stopped, the second press comes at once however slow the machine is.
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 3)
    amend(page, "499")
    expect(page.get_by_text("Change $49.90 to $499.00?")).to_be_visible()

    press(page, "Enter")
    page.clock.run_for(1000)
    page.get_by_role("button", name="Edit").click()
    amend(page, "4.99")
    expect(page.get_by_text("Change $49.90 to $4.99?")).to_be_visible()
    page.clock.run_for(1000)
    press(page, "Enter")

    expect(page.locator("#last")).to_contain_text("$4.99")
    request.refresh_from_db()
    assert (request.status, request.amount_minor) == ("approved", 499)


def test_a_note_survives_a_look_at_another_request_and_goes_with_an_approval(gate, open_desk):
    first, second = fill_queue(gate, 2)
    page = open_desk()
    page.get_by_label("Internal note").fill("Called the customer")
    press(page, "Enter", "j")
    expect(page.locator("#headline")).to_contain_text(second.subject)

    press(page, "k")
    expect(page.get_by_label("Internal note")).to_have_value("Called the customer")
    press(page, "a", "Enter")

    expect(page.locator("#headline")).to_contain_text(second.subject)
    assert Event.objects.get(request_id=first.id, name="request.approved").personal == {"note": "Called the customer"}
