"""Mail, Slack and webhooks, against real servers on loopback."""

from contextlib import closing
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connections

from approvals.actions.claim import claim
from approvals.actions.decide import add_note
from approvals.actions.erasure import erase_customer
from approvals.actions.outcomes import give_up
from approvals.models import User
from approvals.notify import config, receivers
from approvals.notify.following import Follower
from tests.support.gate import OPERATOR, SERVICE
from tests.support.model_server import call, say
from tests.support.receivers import SECRET, Endpoint, MailServer
from tests.support.services import wait_until

URL = "https://approvals.example.com"


@pytest.fixture
def smtp():
    with closing(MailServer()) as server:
        yield server


@pytest.fixture
def endpoint():
    with closing(Endpoint()) as server:
        yield server


@pytest.fixture
def follow(gate, settings):
    """Configures receivers. The function returned lets time pass, and then gives each a turn."""

    def configure(env):
        settings.OKAYED_URL = URL
        settings.OKAYED_NOTIFY = config.from_environment({"OKAYED_URL": URL} | env)
        followers = [Follower(receiver) for receiver in receivers.configured()]

        def turn(seconds=61):
            gate.clock.advance(seconds=seconds)
            for follower in followers:
                follower.notify()

        return turn

    return configure


def add_people(gate, *names, role="reviewer", groups=()):
    for name in names:
        User.objects.filter(pk=gate.user(name, role, groups=groups).pk).update(email=f"{name}@example.com")


def test_mail_is_batched_and_leaves_out_history_and_what_is_decided(gate, follow, smtp):
    add_people(gate, "sam")
    add_people(gate, "audrey", role="auditor")
    gate.submit(100, "OLD")
    turn = follow(smtp.env)
    smtp.start()
    first, decided, last = (gate.submit(cents, f"ORD-{cents}") for cents in (4990, 200, 300))

    turn(seconds=1)
    assert smtp.messages == []
    gate.decide(decided, work=False)
    turn()
    turn()

    [message] = smtp.messages
    assert (message["To"], message["Subject"]) == ("sam@example.com", "Okayed: 2 requests need a decision")
    body = message.get_content().replace("\r\n", "\n")
    assert f"Refund order, $49.90\n{URL}/requests/{first.id}/" in body
    assert (str(last.id) in body, str(decided.id) in body, "ORD-" in body) == (True, False, False)


def test_mail_goes_to_whoever_may_decide_at_each_stage(gate, follow, smtp):
    add_people(gate, "sam")
    add_people(gate, "fay", groups=["finance"])
    add_people(gate, "lee", groups=["leads"])
    rule = {"name": "All", "then": "review", "group": "finance", "escalate": {"group": "leads", "after_minutes": 5}}
    gate.policy(refund_order={"rules": [rule]})
    turn = follow(smtp.env)
    smtp.start()

    request = gate.submit()
    turn()
    assert smtp.take() == ["fay"]

    gate.clock.advance(minutes=5)
    gate.work()
    turn()
    assert smtp.take() == ["fay", "lee"]

    request.refresh_from_db()
    gate.decide(request, by="lee")
    claim(actor=SERVICE, request_id=request.id)
    give_up(actor=SERVICE, request_id=request.id, cause="It timed out.")
    turn()
    assert smtp.messages[0]["Subject"] == "Okayed: 1 unknown outcome needs checking"
    assert smtp.take() == ["fay", "lee"]


def test_a_refused_address_neither_blocks_nor_repeats_the_mail_of_others(gate, follow, smtp):
    add_people(gate, "ann", "gone", "full", "zoe")
    smtp.refusals = {"gone": "550 No such user", "full": "452 Try later"}
    turn = follow(smtp.env)
    gate.submit()
    turn()
    smtp.start()

    turn()
    assert smtp.take() == ["ann", "zoe"]
    gate.submit(100, "ORD-2")
    turn()
    assert smtp.take() == ["ann", "zoe"]

    smtp.refusals = {}
    turn()
    turn()
    assert smtp.messages[0]["Subject"] == "Okayed: 2 requests need a decision"
    assert smtp.take() == ["full"]


def test_mail_is_not_sent_in_the_clear_unless_asked(gate, follow, smtp, caplog):
    add_people(gate, "sam")
    turn = follow(smtp.env | {"OKAYED_SMTP_URL": f"smtp://127.0.0.1:{smtp.port}"})
    smtp.start()
    gate.submit()
    turn()

    assert smtp.messages == []
    assert "does not offer the STARTTLS" in caplog.text


def test_a_person_turns_their_mail_off_and_on(gate, follow, smtp, client):
    add_people(gate, "ann", "sam")
    turn = follow(smtp.env)
    smtp.start()
    client.force_login(gate.user("sam"))

    for form, mailed in (({}, ["ann"]), ({"mail": "on"}, ["ann", "sam"])):
        assert (" checked" in client.post("/notifications/", form, follow=True).text) == bool(form)
        gate.submit()
        turn()
        assert smtp.take() == mailed


@pytest.mark.parametrize(
    ("role", "in_menu", "has_switch"), [("reviewer", True, True), ("admin", True, False), ("auditor", False, False)]
)
def test_only_someone_who_can_get_mail_is_offered_its_switch(gate, client, role, in_menu, has_switch):
    client.force_login(gate.user("kim", role))
    page = client.get("/notifications/").text

    assert ('href="/notifications/"' in page, 'name="mail"' in page) == (in_menu, has_switch)


def test_slack_gets_a_count_and_a_link_while_other_receivers_are_dead(gate, follow, smtp, endpoint):
    add_people(gate, "sam")
    turn = follow(smtp.env | {"OKAYED_SLACK_URL": endpoint.url})
    endpoint.start()
    gate.submit(order_id="<!channel>", customer="<https://example.org|*ada*>")
    turn()
    turn()

    assert endpoint.bodies() == [{"text": f"1 request needs a decision. <{URL}/|Open the desk>", "unfurl_links": False}]


def test_webhooks_tell_the_story_in_order_without_notes(gate, follow, endpoint):
    turn = follow(endpoint.env)
    request = gate.ask()
    add_note(actor=gate.user().as_actor(), request_id=request.id, note="Suspect fraud")
    gate.decide(request, arguments={"amount_cents": 1000}, reason="Only the shipping", note="Still fraud")
    turn()
    endpoint.start()
    turn()

    pending, approved, succeeded, replied = messages = endpoint.verified()
    assert [m["type"] for m in messages] == ["request.pending", "request.approved", "request.succeeded", "run.replied"]
    assert (pending["data"]["amount"]["text"], approved["data"]["amount"]["text"]) == ("$49.90", "$10.00")
    assert (approved["data"]["decided_by"], approved["data"]["url"]) == ("sam", f"{URL}/requests/{request.id}/")
    assert (succeeded["data"]["result"], replied["data"]["reply"]) == ('{"refunded":1000}', "Done.")
    assert "fraud" not in str(messages)


def test_content_erased_during_an_outage_is_not_sent(gate, follow, endpoint):
    turn = follow(endpoint.env)
    request = gate.ask(customer="lovelace")
    gate.model.script(say("Sorry, Ms Lovelace."))
    gate.decide(request, "decline", reason="Lovelace has had one")
    turn()
    erase_customer(actor=OPERATOR, customer="lovelace")
    endpoint.start()
    turn()

    assert [m["type"] for m in endpoint.verified()] == ["request.pending", "request.declined", "run.replied"]
    assert "lovelace" not in str(endpoint.received).lower()
    call_command("audit", "verify")


def test_a_failing_webhook_backs_off_keeps_its_id_and_is_shown_to_admins(gate, follow, endpoint, client, caplog):
    turn = follow(endpoint.env)
    endpoint.answer = lambda: 307
    endpoint.start()
    gate.submit()
    for seconds in (0, 61, 61, 1):
        turn(seconds)
    assert len(endpoint.received) == 3

    client.force_login(gate.user("sam"))
    assert "Webhook 1" not in client.get("/notifications/").text
    client.force_login(gate.user("alex", "admin"))
    assert "Notifications are failing" in client.get("/people/").text
    page = client.get("/notifications/").text
    assert "It answered 307, and redirects are not followed" in page
    assert "Webhook 1 failed" in caplog.text
    assert "private-token" not in page + caplog.text

    endpoint.answer = lambda: 200
    turn()
    assert [headers["webhook-id"] for headers, _ in endpoint.received] == [endpoint.received[0][0]["webhook-id"]] * 4
    assert "Notifications are failing" not in client.get("/people/").text


def test_during_a_send_the_gate_is_free_and_another_worker_sends_nothing(gate, follow, endpoint):
    turn, other_worker = follow(endpoint.env), follow(endpoint.env)
    request = gate.submit()

    def meanwhile():
        endpoint.answer = lambda: 204
        gate.decide(request, work=False)
        other_worker(seconds=1)
        connections.close_all()
        return 204

    endpoint.answer = meanwhile
    endpoint.start()
    turn()
    other_worker()

    assert [message["type"] for message in endpoint.verified()] == ["request.pending", "request.approved"]


def test_what_receivers_missed_arrives_after_a_restart(embedded_stack, model, smtp, endpoint):
    stack = embedded_stack
    stack.agents = Path(__file__).parent / "support" / "shop.py"
    stack.env = smtp.env | endpoint.env | {"OKAYED_URL": stack.url, "OKAYED_NOTIFY_SECONDS": "0"}
    model.script(call("refund_order", order_id="ORD-1", amount_cents=4990))
    stack.start()
    stack.run(
        "adduser", "sam", "--role=reviewer", "--email=sam@example.com", env={"OKAYED_PASSWORD": "plum-tractor-42"}
    )
    stack.api(stack.add_key("shop", "agent")).write("/runs", agent="support", message="Refund me")
    wait_until(lambda: "E-mail failed" in stack.logs() and "Webhook 1 failed" in stack.logs(), what="both to fail")

    stack.kill_all()
    smtp.start()
    endpoint.start()
    stack.start()
    wait_until(lambda: smtp.messages and endpoint.received, what="both to arrive", timeout=60)

    [message] = endpoint.verified()
    assert message["data"]["url"] in smtp.messages[0].get_content()
    assert "private-token" not in stack.logs()


@pytest.mark.parametrize(
    ("env", "complaint"),
    [
        ({"OKAYED_SLACK_URL": "https://example.com/hunter2", "OKAYED_URL": ""}, "set OKAYED_URL"),
        ({"OKAYED_SLACK_URL": "http://example.com/hunter2"}, "OKAYED_SLACK_URL must be an https"),
        ({"OKAYED_WEBHOOK_SECRET": SECRET}, "OKAYED_WEBHOOK_URL is not"),
        ({"OKAYED_WEBHOOK_URL": "https://example.com", "OKAYED_WEBHOOK_SECRET": "hunter2"}, "24 or more bytes"),
        ({"OKAYED_SMTP_URL": "smtp://me:hunter2@example.com"}, "OKAYED_MAIL_FROM is not"),
        ({"OKAYED_SMTP_URL": "smtp://me:hunter2/@example.com", "OKAYED_MAIL_FROM": "a@example.com"}, "Percent-encode"),
        ({"OKAYED_SMTP_URL": "example.com", "OKAYED_MAIL_FROM": "a@example.com"}, "must look like smtp://"),
        ({"OKAYED_SMTP_URL": "smtp://example.com", "OKAYED_MAIL_FROM": "Okayed"}, "OKAYED_MAIL_FROM must"),
        ({"OKAYED_NOTIFY_SECONDS": "1m"}, "from 0 to 3600"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_repeated(env, complaint):
    with pytest.raises(ImproperlyConfigured, match=complaint) as refusal:
        config.from_environment({"OKAYED_URL": URL} | env)
    assert "hunter2" not in str(refusal.value)
