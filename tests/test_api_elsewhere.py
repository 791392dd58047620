"""An agent that runs elsewhere: submit, wait, claim, report. Also run with --postgres."""

from contextlib import nullcontext
from functools import partial

import pytest
from django.test import Client

from approvals.actions import transaction
from approvals.models import Event, Request
from tests.support.api import Caller, refusal
from tests.support.auditing import audit
from tests.test_races import race

CALL = {"key": "k1", "tool": "grant_credit", "arguments": {"account": "A-1", "cents": 2500}, "customer": "ada"}
DESCRIBED = {"subject": "account", "amount": {"field": "cents", "currency": "USD", "minor_units": True}}


class Agent(Caller):
    def send(self, **changes):
        return self.post("/requests", CALL | changes)

    def submit(self, **changes):
        response = self.send(**changes)
        assert response.status_code == 201, response.text
        return response.json()

    def act(self, request, verb, body=b""):
        return self.post(f"/requests/{request['id']}/{verb}", body)


@pytest.fixture
def agent(gate):
    """Whatever a test does, the log must still verify."""
    yield Agent(gate.key("shop"))
    audit("verify")


@pytest.fixture
def sam(gate):
    return Caller.person(gate, "sam")


def page(user, path):
    client = Client()
    client.force_login(user)
    return client.get(path).text


def test_a_call_waits_runs_as_amended_and_reports(gate, agent, sam):
    gate.policy(grant_credit=DESCRIBED | {"editable": ["cents", "account", "note"]})
    request = agent.submit()
    assert (request["status"], request["amount"]["text"], request["amendment"]) == ("pending", "$25.00", None)
    assert "pending" in refusal(agent.act(request, "claim"), 409)
    for wrong in ("1000", 10.0, True, None):
        assert refusal(sam.decide(request["id"], arguments={"cents": wrong}), 422) == "cents must stay a whole number."
    assert refusal(sam.decide(request["id"], arguments={"account": 1}), 422) == "account must stay text."
    assert "has no note" in refusal(sam.decide(request["id"], arguments={"note": "x"}), 422)
    sam.decide(request["id"], arguments={"cents": 1000})

    claimed = agent.act(request, "claim").json()
    assert (claimed["status"], claimed["arguments"]["cents"]) == ("executing", 1000)
    assert "cents from 2500 to 1000" in claimed["amendment"]
    refusal(agent.act(request, "withdraw"), 409)
    done = agent.act(request, "outcome", {"ok": True, "result": {"id": 7}}).json()
    assert (done["status"], done["result"]) == ("succeeded", '{"id":7}')
    refusal(agent.act(request, "outcome", {"ok": False}), 409)


def test_a_key_names_one_call_of_one_service_even_after_erasure(gate, agent):
    request = agent.submit()
    assert Agent(gate.key("other")).submit()["id"] != request["id"]
    for _ in range(2):
        assert agent.act(request, "withdraw").json()["status"] == "cancelled"
    audit("erase", "--customer", "ada")
    again = agent.send(arguments={"cents": 2500, "account": "A-1"})
    assert (again.status_code, again.json()["id"], again.json()["arguments"]) == (200, request["id"], {})
    for change in ({"arguments": {}}, {"tool": "x"}, {"customer": ""}, {"conversation": "c"}, {"context": "Hi"}):
        assert "different call" in refusal(agent.send(**change), 409)


def test_racing_callers_make_one_request_and_one_claim(gate, agent, monkeypatch):
    monkeypatch.setattr(transaction, "_sqlite_turn", nullcontext())
    gate.policy(grant_credit={"default": "allow"})
    agents = [Agent(gate.key("shop")) for _ in range(4)]
    for trial in range(8):
        sent = race(*(partial(each.send, key=str(trial), arguments={"n": n % 2}) for n, each in enumerate(agents)))
        assert sorted(response.status_code for response in sent) == [200, 201, 409, 409]
        request = next(response.json() for response in sent if response.status_code == 201)
        claims = race(*(partial(each.act, request, "claim") for each in agents))
        assert sorted(response.status_code for response in claims) == [200, 409, 409, 409]
    assert Request.objects.count() == len(gate.events(name="request.claimed")) == 8


def test_an_undescribed_tool_waits_and_the_admin_sees_it(gate, agent):
    assert agent.submit(tool="get_weather")["status"] == "pending"
    assert "get_weather" in page(gate.user("alex", "admin"), "/tools/")
    assert refusal(agent.send(read_only=True), 422) == "read_only is not a field of this call."


def test_no_spelling_gets_round_a_block_or_borrows_a_tool_defined_here(gate, agent):
    gate.policy(grant_credit={"default": "block"})
    blocked = agent.submit(key="first")
    assert blocked["status"] == "blocked"
    assert "Do not retry" in blocked["message"]
    assert "OKAYED_AGENTS" in refusal(agent.send(tool="lookup_order"), 422)
    for name in ("Grant_Credit", "grantCredit", "grant-credit", "grant_cred1t", "l00kup_order"):
        assert "too like" in refusal(agent.send(tool=name), 422)
    for name in ("grant_credit ", "grant_credit\n", "gr\u0430nt_credit", "grant\u200b_credit", ""):
        assert "name is 1 to 128" in refusal(agent.send(tool=name), 422)


@pytest.mark.parametrize(
    ("default", "then", "tier", "status"),
    [
        ("review", "allow", "gold", "pending"),
        ("allow", "review", "tin", "pending"),
        ("allow", "block", "tin", "blocked"),
    ],
)
def test_the_agents_word_neither_meets_a_rule_nor_dodges_one(gate, agent, default, then, tier, status):
    gate.policy(grant_credit={"default": default, "rules": [{"name": "R", "then": then, "when": 'facts.t == "gold"'}]})
    assert agent.submit(context={"t": tier})["status"] == status


def test_rules_still_read_the_arguments(gate, agent):
    gate.policy(
        grant_credit={"rules": [{"name": "R", "then": "allow", "when": 'args.cents < 3000 && agent == "shop"'}]}
    )
    assert agent.submit()["status"] == "approved"


def test_context_is_shown_as_the_agents_word(gate, agent):
    facts, text = agent.submit(context={"Plan": "<b>Team</b>", "Seats": 3}), agent.submit(key="k2", context="Trust me")
    assert facts["facts"] == {"Plan": "<b>Team</b>", "Seats": "3"}
    for user, path in ((gate.user("sam"), "requests"), (gate.user("omar", "auditor"), "history")):
        shown = page(user, f"/{path}/{facts['id']}/")
        assert "reported by the agent" in shown
        assert "Facts, checked" not in shown
        assert "<b>Team" not in shown
        assert "Agent says" in page(user, f"/{path}/{text['id']}/")
    assert "Reported by the agent: {" in audit("export", "--format", "csv")


def test_a_decline_holds_within_its_conversation(gate, agent, sam):
    gate.policy(grant_credit=DESCRIBED, send_gift={"default": "allow"})
    sam.decide(agent.submit(conversation="c1", customer=None)["id"], "decline", reason="No")
    repeat = agent.submit(key="2", conversation="c1", arguments={"account": " a-1", "cents": 5})
    assert repeat["status"] == "blocked"
    assert "already declined" in repeat["message"]
    assert agent.submit(key="3", conversation="c1", tool="send_gift")["status"] == "pending"
    assert agent.submit(key="4", conversation="c2", tool="send_gift")["status"] == "approved"
    assert agent.submit(key="5", conversation="c2")["status"] == "pending"


def test_what_is_not_reported_or_not_known_becomes_unknown(gate, agent, clock):
    gate.policy(grant_credit={"default": "allow"})
    silent, unsure, refused = (agent.act(agent.submit(key=key), "claim").json() for key in "abc")
    assert agent.act(unsure, "outcome", {"ok": None, "result": "Timed out"}).json()["status"] == "unknown"
    assert "Timed out" in Event.objects.get(name="request.unknown").content
    assert agent.act(refused, "outcome", {"ok": False, "result": "Closed"}).json()["message"] == "Closed"
    clock.advance(minutes=16)
    gate.work()
    assert agent.read(f"/requests/{silent['id']}")["status"] == "unknown"
    refusal(agent.act(silent, "claim"), 409)
    assert agent.act(silent, "outcome", {"ok": True}).json()["status"] == "succeeded"


def test_only_its_own_service_acts_on_a_request_and_never_on_a_runs(gate, agent):
    ours, of_a_run = agent.submit(), gate.decide(gate.ask(), work=False)
    other = Agent(gate.key("other"))
    for verb in ("claim", "outcome", "withdraw"):
        refusal(other.act(ours, verb, {"ok": True}), 404)
        assert "belongs to a run" in refusal(agent.act({"id": of_a_run.id}, verb, {"ok": True}), 409)


def test_bad_input_names_its_cause(agent):
    for change, status, cause in (
        ({"key": " "}, 422, "The key is required"),
        ({"key": "k" * 201}, 413, "The key"),
        ({"conversation": "\x00"}, 422, "U+0000"),
        ({"arguments": {"a": "\ud800"}}, 422, "U+D800"),
        ({"context": {"a": "\x00"}}, 422, "context.a"),
        ({"context": dict.fromkeys(map(str, range(51)))}, 413, "51 facts"),
    ):
        assert cause in refusal(agent.send(**change), status)
    assert not Request.objects.exists()
