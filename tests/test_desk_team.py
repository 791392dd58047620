"""Working the desk as a team: viewers, filters, declining several, and cards that stay true."""

import asyncio

from playwright.sync_api import expect

from approvals.pages.desk import presence
from tests import test_desk, test_desk_browser, test_desk_socket
from tests.support.browser import PHONE, assert_accessible, assert_fits
from tests.test_desk import FINANCE, answer, listed, words
from tests.test_desk_socket import news, signed_in

sam, live, office = test_desk.sam, test_desk_socket.live, test_desk_browser.office


def test_filters_narrow_the_queue_and_no_matches_is_not_nothing_waiting(gate, sam):
    _, middle, _ = (gate.submit(cents, f"ORD-{cents}") for cents in (999, 4990, 64000))

    assert listed(sam.get("/?least=10&most=49.90&tool=refund_order")) == [str(middle.id)]
    assert "No matches" in words(sam.get("/?group=finance"))
    assert sam.get("/?least=lots").status_code == 422


def test_several_on_one_subject_are_declined_together_and_the_rest_are_explained(gate, sam):
    requests = [gate.submit(1000), gate.submit(2000), gate.submit(3000, "ORD-2")]
    ticked = [f"{request.id}:{request.revision}" for request in requests]
    gate.decide(requests[2], by="kim", work=False)

    assert sam.post("/desk/decline/", {"ticked": ticked, "why": " "}).text.count(" checked>") == 2
    page = words(sam.post("/desk/decline/", {"ticked": ticked, "why": "Fraud"}, follow=True))

    assert "Declined 2 of 3." in page
    assert "Not applied to Refund order ORD-2 $30.00: kim already approved" in page
    assert gate.events().count("request.declined") == 2


def test_any_editable_argument_is_changed_old_beside_new(gate, sam):
    request = gate.ask()
    request.spec["editable"].append("order_id")
    request.save()
    edit = {"argument-order_id": "ORD-7"}

    assert "Change order_id from ORD-1 to ORD-7?" in words(answer(sam, request, "review_amount", **edit))
    answer(sam, request, "approve_amount", **edit)
    assert request.arguments["order_id"] == "ORD-7"


def test_viewers_are_named_only_to_those_who_may_see_the_request(gate, live):
    gate.policy(refund_order=FINANCE)
    large, small = gate.submit(64000), gate.submit(1000, "ORD-2", customer="bob")
    people = [gate.user("sam"), gate.user("kim", groups=["finance"]), gate.user("lee", groups=["finance"])]
    clients = [signed_in(person) for person in people]

    async def scenario(connect):
        sam, kim, lee = [await connect(client) for client in clients]
        await kim.send_to(str(large.id))
        assert (await news(lee))["viewers"] == {str(large.id): ["kim"]}
        await kim.send_to(str(small.id))
        assert (await news(sam))["viewers"] == {str(small.id): ["kim"]}

    live(scenario)


def test_viewers_in_another_process_are_heard_of_and_then_forgotten(gate, live, monkeypatch):
    monkeypatch.setattr(presence, "REPEAT_SECONDS", 0.05)
    monkeypatch.setattr(presence, "FORGET_SECONDS", 0.5)
    client = signed_in(gate.user())

    async def scenario(connect):
        socket = await connect(client)
        await asyncio.sleep(0.1)
        viewer = {"user": 0, "name": "kim", "request": "one", "audience": []}
        await presence.channel_layers["default"].group_send(presence.GROUP, {"room": "other", "viewers": [viewer]})
        assert [(await news(socket))["viewers"] for _ in range(2)] == [{"one": ["kim"]}, {}]

    live(scenario)


def test_two_reviewers_keep_out_of_each_others_way(office):
    office.stack.add_user("kim")
    for _ in range(4):
        office.ask()
    sam, kim = office.desk(), office.desk("kim", color_scheme="dark")
    expect(sam.locator(".request")).to_contain_text("kim is also viewing")
    kim.keyboard.press("j")
    expect(sam.locator(".queue-row").nth(1)).to_contain_text("kim viewing")

    sam.keyboard.type("d1\n")
    expect(sam.locator("#headline")).to_contain_text("ORD-3")
    expect(kim.locator(".request")).to_contain_text("Declined before")
    sam.keyboard.type("xj")
    expect(sam.locator("#headline")).to_contain_text("ORD-4")
    sam.keyboard.type("xDFraud")
    assert_accessible(sam)
    sam.keyboard.press("Enter")
    expect(sam.get_by_text("Declined 2 of 2.")).to_be_visible()

    sam.add_init_script("""
        window.notices = [];
        window.Notification = class { static permission = "granted"; static requestPermission = async () => "granted";
                                      constructor(_, { body }) { notices.push(body) } close() {} };
        Object.defineProperty(document, "hidden", { value: true });""")
    sam.reload()
    expect(sam.locator("#connection")).to_contain_text("Live")
    sam.get_by_role("button", name="Notify me").click()
    expect(kim.locator(".request")).not_to_contain_text("also viewing")
    office.ask()
    sam.wait_for_function("() => notices[0] === 'A new request is waiting.'")

    kim.get_by_role("button", name="Filter").click()
    kim.get_by_label("At least").fill("50")
    assert_accessible(kim)
    kim.keyboard.press("Enter")
    expect(kim.get_by_text("No matches")).to_be_visible()
    sam.set_viewport_size({"width": PHONE[0], "height": PHONE[1]})
    assert_fits(sam)
