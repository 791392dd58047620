"""Runs, requests and decisions over HTTP."""

import uuid

import pytest

from agent import api as run_routes
from approvals.models import Event
from tests.support.api import Caller, refusal
from tests.support.model_server import call, fail, say

START = {"agent": "support", "message": "Refund me.", "customer": "ada"}


@pytest.fixture
def service(gate):
    return Caller(gate.key())


@pytest.fixture
def sam(gate):
    return Caller.person(gate, "sam")


def test_a_run_waits_for_a_decision_and_then_replies(gate, model, shop, service, sam):
    model.script(call("refund_order", order_id="ORD-1", amount_cents=4990), say("Refunded."))
    started = service.post("/runs", START)
    path = f"/runs/{started.json()['id']}"
    assert (started.status_code, started.json()["status"], started.json()["reply"]) == (201, "running", None)

    gate.work()
    run = service.read(path)
    [request] = run["requests"]
    assert (run["status"], request["status"], request["message"], request["run"]) == (
        "waiting",
        "pending",
        None,
        run["id"],
    )
    assert request["amount"] == {"minor_units": 4990, "currency": "USD", "text": "$49.90"}
    assert (request["subject"], request["customer"], request["facts"]) == ("ORD-1", "ada", shop.facts)
    assert request["approvals"] == {"given": [], "needed": [{"approvals": 1, "groups": []}]}

    assert sam.decide(request["id"]).json()["approvals"] == {"given": ["sam"], "needed": []}
    assert service.read(path)["status"] == "running"
    gate.work()

    run, request = service.read(path), service.read(f"/requests/{request['id']}")
    assert (run["status"], run["reply"], run["requests"]) == ("idle", "Refunded.", [])
    assert (request["status"], request["result"], request["message"]) == ("succeeded", '{"refunded":4990}', None)
    assert shop.paid == [("refund_order", "ORD-1", 4990)]


def test_an_idempotency_key_gives_one_run_for_each_service(gate, service):
    once = {"Idempotency-Key": "ticket-7"}
    first = service.post("/runs", START, once).json()["id"]

    assert service.post("/runs", START, once).json()["id"] == first
    assert Caller(gate.key("other")).post("/runs", START, once).json()["id"] != first
    assert "different body" in refusal(service.post("/runs", START | {"message": "Hello"}, once), 409)


def test_a_message_wakes_an_idle_run_and_a_stopped_run_takes_none(gate, service):
    path = f"/runs/{gate.start(say('Hello.')).id}"

    assert service.post(f"{path}/messages", {"message": "Hi"}).json()["status"] == "running"
    assert service.post(f"{path}/stop").json()["status"] == "stopped"
    assert "stopped" in refusal(service.post(f"{path}/messages", {"message": "Hi"}), 409)


def test_only_a_failed_run_can_be_resumed(gate, service):
    path = f"/runs/{gate.start(fail(401)).id}"
    assert service.read(path)["error"]

    assert service.post(f"{path}/resume").json()["status"] == "running"
    assert "Only a failed run" in refusal(service.post(f"{path}/resume"), 409)


def test_a_decline_gives_the_reason_and_never_the_note(gate, service, sam):
    request = gate.submit()
    assert "reason is required" in refusal(sam.decide(request.id, "decline"), 422)

    sam.decide(request.id, "decline", reason="Already replaced", note="Suspect fraud")
    gate.submit(100)

    message = service.read(f"/requests/{request.id}")["message"]
    assert "Already replaced" in message
    assert "Do not retry" in message
    assert "fraud" not in service.get("/requests").text


def test_an_amendment_changes_only_what_the_tool_allows(gate, shop, sam):
    request = gate.ask()
    assert "order_id cannot be changed" in refusal(sam.decide(request.id, arguments={"order_id": "ORD-2"}), 422)
    assert "amount_cents" in refusal(sam.decide(request.id, arguments={"amount_cents": "lots"}), 422)
    shop.refusal = "More than is refundable."
    assert shop.refusal in refusal(sam.decide(request.id, arguments={"amount_cents": 99999}), 422)
    shop.refusal = None

    amended = sam.decide(request.id, arguments={"amount_cents": 2000}).json()

    assert (amended["revision"], amended["arguments"]["amount_cents"]) == (2, 2000)
    assert amended["proposed_arguments"]["amount_cents"] == 4990


def test_a_stale_or_second_decision_is_a_conflict(gate, sam):
    request = gate.submit()

    assert "revision 1, not 2" in refusal(sam.decide(request.id, revision=2), 409)
    assert sam.decide(request.id).status_code == 200
    assert "sam already approved" in refusal(Caller.person(gate, "kim").decide(request.id), 409)


@pytest.mark.parametrize(
    "body",
    [
        {"decision": "approve", "revision": 1},
        {"decision": "approve", "revision": 1, "supervisor": "sam"},
        {"decision": "decline", "revision": "one", "reason": "\x00", "arguments": {"amount_cents": 1}},
        {"decision": ["approve"]},
        b"{",
    ],
)
def test_an_agents_decision_is_refused_and_logged_whatever_it_says(gate, service, body):
    request = gate.submit()

    assert "cannot decide" in refusal(service.post(f"/requests/{request.id}/decision", body), 403)

    assert Event.objects.get(name="decision.refused", request_id=request.id).actor == "shop"
    assert service.read(f"/requests/{request.id}")["status"] == "pending"


def test_an_agent_cannot_tell_another_services_work_from_none(gate):
    request, other = gate.ask(), Caller(gate.key("other"))

    def answers(request_id, run_id):
        return [
            other.get(f"/requests/{request_id}", wait=30).json(),
            other.get("/requests", run=run_id).json(),
            other.decide(request_id).json(),
            other.get(f"/runs/{run_id}").json(),
            *(
                other.post(f"/runs/{run_id}/{verb}", {"message": "Hi"}).json()
                for verb in ("messages", "stop", "resume")
            ),
        ]

    assert answers(request.id, request.run_id) == answers(uuid.uuid4(), uuid.uuid4())
    assert other.read("/requests") == {"items": [], "next": None}


def test_a_key_has_only_the_rights_of_its_scope_and_its_person(gate, sam):
    gate.policy(refund_order={"rules": [{"name": "All", "then": "review", "group": "finance"}]})
    request = gate.ask()
    gate.user("ava", "auditor", "reviewer", groups=["finance"])
    auditor = Caller(gate.key("ava", "audit"))

    assert [item["id"] for item in auditor.read("/requests")["items"]] == [str(request.id)]
    refusal(auditor.decide(request.id), 403)
    refusal(auditor.post(f"/runs/{request.run_id}/stop"), 403)
    refusal(sam.get(f"/requests/{request.id}"), 404)
    refusal(sam.decide(request.id), 403)
    refusal(sam.post("/runs", START), 403)


def test_pages_neither_skip_nor_repeat_while_requests_are_decided(gate, sam, django_assert_num_queries):
    ids = [str(gate.submit(order_id=f"ORD-{number}").id) for number in range(4)]
    first = sam.read("/requests", status="pending", limit=2, run="")
    sam.decide(ids[0])

    with django_assert_num_queries(2):
        second = sam.read("/requests", status="pending", limit=2, cursor=first["next"])

    assert [item["id"] for item in first["items"] + second["items"]] == ids
    assert second["next"] is None
    assert [item["id"] for item in sam.read("/requests", status="approved")["items"]] == ids[:1]


def test_a_run_that_moves_on_while_it_is_read_is_never_waiting_for_nothing(gate, service, monkeypatch):
    request, get_run = gate.ask(), run_routes.get_run

    def overtaken(**options):
        run = get_run(**options)
        monkeypatch.setattr(run_routes, "get_run", get_run)
        gate.decide(request, "decline", work=False)
        return run

    monkeypatch.setattr(run_routes, "get_run", overtaken)
    run = service.read(f"/runs/{request.run_id}")

    assert (run["status"], run["requests"]) == ("running", [])
