"""Runs read as transcripts, as far as the viewer may see them, and reviewers can stop and resume them."""

import re
from html import unescape

import pytest

from agent.models import Run
from agent.pages import lists
from approvals.models import Request
from tests.support import shop
from tests.support.browser import PHONE, assert_accessible, assert_fits, sign_in
from tests.support.model_server import call, fail, reply, say

LARGE = {"name": "Big money", "then": "review", "over": "500.00 USD", "group": "finance"}


@pytest.fixture
def visit(gate, client):
    def as_user(name, *roles):
        client.force_login(gate.user(name, *roles))
        return client

    return as_user


def refund(order_id="ORD-1", cents=4990):
    return call("refund_order", order_id=order_id, amount_cents=cents)


def changes_url(response):
    return unescape(re.search(r'hx-get="([^"]+)"', response.text)[1])


def test_the_list_is_scoped_filtered_and_paged(gate, visit, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    chat = gate.start(say("Hello.")).id
    first, second, third = (gate.ask(order_id=f"ORD-{number}").run_id for number in range(3))

    def ids(response):
        return [run.id for run, _ in response.context["rows"]]

    auditor = visit("avery", "auditor")
    newest = auditor.get("/runs/")
    assert ids(newest) == [third, second]
    older = "/runs/" + re.search(r'rel="next" href="([^"]+)"', newest.text)[1]
    assert ids(auditor.get(older)) == [first, chat]
    assert ids(auditor.get("/runs/?status=idle")) == [chat]
    assert ids(visit("sam").get(older)) == [first]
    assert visit("sam").get(f"/runs/{chat}/").status_code == 404


@pytest.mark.parametrize("query", ["status=asleep", "before=x", f"before={10**30}"])
def test_a_bad_filter_is_refused(visit, query):
    assert visit("sam").get(f"/runs/?{query}").status_code == 422


def test_a_call_shows_its_decision_and_result_and_links_by_role(gate, visit):
    request = gate.decide(gate.ask(), arguments={"amount_cents": 2000}, by="robin", note="Suspect fraud")

    text = visit("sam").get(f"/runs/{request.run_id}/").text
    for expected in ("4990", "$20.00", "robin", "changed and approved", "Do not pursue", f"/requests/{request.id}/"):
        assert expected in text
    assert "fraud" not in text
    assert f"/history/{request.id}/" not in text
    text = visit("avery", "auditor").get(f"/runs/{request.run_id}/").text
    assert f"/history/{request.id}/" in text
    assert f"/requests/{request.id}/" not in text


def test_calls_that_share_an_id_keep_their_own_results(gate, visit):
    first, second = (call("lookup_order", order_id=order) | {"id": "toolu_1"} for order in "AB")
    run = gate.start(first, second, say("Both found."))

    steps = visit("avery", "auditor").get(f"/runs/{run.id}/").context["final_steps"]
    assert [(step.arguments["order_id"], step.result_fields["order_id"]) for step in steps[1:3]] == [
        ("A", "A"),
        ("B", "B"),
    ]


def test_outside_text_stays_text(gate, visit):
    run = gate.start(reply(say("<b>agent</b>"), refund("<b>order</b>")), message="<b>\u202e", customer="<b>ada</b>")
    gate.write(run, "<b>later</b>")

    for path in ("/runs/", f"/runs/{run.id}/"):
        text = visit("sam").get(path).text
        assert "<b>" not in text
        assert "U+202E" in text
    assert "Not read by the agent" in text


def test_a_reviewer_gets_nothing_of_another_groups_request_but_the_conversation(gate, visit):
    gate.policy(refund_order={"rules": [LARGE]})
    gate.user("frankie", groups=["finance"])
    run = gate.start(reply(refund("ORD-1", 60000), refund("ORD-2", 100)))
    theirs = gate.decide(Request.objects.get(subject="ORD-1"), by="frankie")

    for path in (f"/runs/{run.id}/", f"/runs/{run.id}/changes/?final=0&mark=old"):
        text = visit("sam").get(path).text
        assert "60000" in text
        for secret in ("frankie", "Big money", "finance", "$640.00", "Executed", str(theirs.id)):
            assert secret not in text
        assert "Big money" in visit("frankie").get(path).text


def test_an_open_page_is_sent_only_what_changed(gate, visit):
    request, sam = gate.ask(message="My blender broke."), visit("sam")
    url = changes_url(sam.get(f"/runs/{request.run_id}/"))
    assert sam.get(url).status_code == 204

    gate.decide(request)

    changed = sam.get(url)
    assert "Done." in changed.text
    assert "blender" not in changed.text
    assert sam.get(changes_url(changed)).status_code == 204


def test_stop_asks_first_and_then_cancels_the_request(gate, visit):
    request, sam = gate.ask(), visit("sam")
    assert "This is final" in sam.get(f"/runs/{request.run_id}/stop/").text
    assert Run.objects.get().status == "waiting"

    text = sam.post(f"/runs/{request.run_id}/stop/", follow=True).text

    assert Request.objects.get().status == "cancelled"
    assert "The run was stopped." in text
    assert "hx-get" not in text


def test_a_failure_names_its_cause_and_a_reviewer_but_no_auditor_can_act(gate, model, visit):
    request = gate.ask()
    model.script(fail(401, message="The key was revoked."))
    gate.decide(request)
    url = f"/runs/{request.run_id}/"

    auditor = visit("avery", "auditor")
    text = auditor.get(url).text
    assert "The key was revoked." in text
    assert f"{url}stop/" not in text
    assert f"{url}resume/" not in text
    for path in (f"{url}stop/", f"{url}resume/", f"/runs/failed/{request.run_id}/resume/"):
        assert auditor.post(path).status_code == 403

    visit("sam").post(f"{url}resume/")
    assert Run.objects.get().status == "running"
    assert "Only a failed run" in visit("sam").post(f"{url}resume/", follow=True).text


def test_a_retry_wait_names_its_cause(gate, visit):
    run = gate.start(fail(529, retry_after=60, message="Overloaded."))

    text = visit("avery", "auditor").get(f"/runs/{run.id}/").text
    assert "Trying again at" in text
    assert "Overloaded." in text


def test_an_admin_resumes_a_failed_run_without_reading_it(gate, visit):
    run = gate.start(fail(401, message="The key was revoked."), message="My blender broke.", customer="grace")
    admin = visit("alex", "admin")

    text = admin.get("/runs/failed/").text
    assert str(run.id) in text
    assert "The key was revoked." in text
    assert "blender" not in text
    assert "grace" not in text
    assert admin.get(f"/runs/{run.id}/").status_code == 403

    assert "No failed runs" in admin.post(f"/runs/failed/{run.id}/resume/", follow=True).text
    assert visit("sam").get("/runs/failed/").status_code == 403


def test_the_page_follows_the_run_and_keeps_scroll_and_selection(embedded_stack, model, new_page):
    stack = embedded_stack
    stack.agents = shop.__file__
    password = stack.add_user("sam")
    service, reviewer = stack.api(stack.add_key("shop", "agent")), stack.api(stack.add_key("sam", "review"))
    model.script(refund(), say("It is refunded."))
    stack.start()
    run = service.write("/runs", agent="support", message="My blender broke.\n" * 60)
    service.wait_for(f"/runs/{run['id']}", "waiting")
    page = new_page(viewport=PHONE)
    sign_in(page, stack.url, "sam", password)
    page.goto(f"{stack.url}/runs/{run['id']}/")
    request_id = page.get_by_text("Open on the desk").get_attribute("href").split("/")[2]
    page.evaluate("getSelection().selectAllChildren(document.querySelector('blockquote')); scrollTo(0, 300)")

    reviewer.decide({"id": request_id, "revision": 1}, "approve")

    page.get_by_text("It is refunded.").wait_for()
    page.locator("#run-head [data-status=idle]").wait_for()
    assert page.locator(".call").count() == 1
    assert page.evaluate("[scrollY, String(getSelection()).slice(0, 10)]") == [300, "My blender"]
    assert_fits(page)
    assert_accessible(page)
