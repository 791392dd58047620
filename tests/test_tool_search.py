"""Large sets of tools: a subset chosen when a run starts, and search in place of the list."""

import json

import pytest

from agent.models import Setup
from agent.ranking import Index
from approvals.models import Event, Request
from okayed import Tool
from tests.support.api import Caller, refusal
from tests.support.model_server import call, reply, say
from tests.support.shop import issue_credit, lookup_order, refund_order

VERBS = ["list", "create", "update", "archive", "export", "approve", "merge", "tag", "restore", "share"]
THINGS = [
    *("order", "invoice", "address", "policy", "coupon", "shipment", "ticket", "supplier", "warehouse", "review"),
    *("subscription", "category", "product", "gift_card", "tax_rate", "campaign", "status", "payout", "box", "note"),
]


def filler(verb, thing):
    properties = {f"{thing}_id": {"type": "string"}, "comment": {"type": "string", "description": "Why."}}
    return Tool(
        name=f"{verb}_{thing}",
        description=f"{verb.title()} one {thing.replace('_', ' ')} in the back office.",
        input_schema={"type": "object", "properties": properties},
        handler=lambda ctx, **arguments: "Done.",
    )


TOOLS = [*[filler(verb, thing) for verb in VERBS for thing in THINGS][:197], lookup_order, refund_order, issue_credit]
REFUND = {"order_id": "ORD-1", "amount_cents": 4990}


def through(name, **arguments):
    return call("call_tool", name=name, arguments=arguments)


@pytest.fixture
def service(gate):
    return Caller(gate.key())


def start(service, headers=None, **body):
    return service.post("/runs", {"agent": "support", "message": "Refund me.", "customer": "ada"} | body, headers)


def test_among_200_tools_the_model_finds_one_and_its_call_is_gated(gate, model, shop, deploy, service, client):
    def call_the_first(body):
        [best, *others] = json.loads(model.results()[-1]["content"])["tools"]
        assert (best["input_schema"], len(others)) == (refund_order.input_schema, 4)
        return through(best["name"], **REFUND)

    deploy(*TOOLS)
    gate.start(say("Hello."))
    full = model.requests.pop()["tools"]
    deploy(*TOOLS, tool_search=True)
    model.script(call("search_tools", query="refunds for orders"), call_the_first)
    run_id = start(service).json()["id"]
    gate.work()

    [request] = service.read(f"/runs/{run_id}")["requests"]
    assert (request["tool"], request["arguments"]["amount_cents"], shop.paid) == ("refund_order", 4990, [])

    deploy(refund_order, filler("print", "label"))
    model.script(call("search_tools", query="print label"), call("search_tools", query="coupons"), say("Refunded."))
    assert Caller.person(gate, "sam").decide(request["id"]).status_code == 200
    gate.work()

    assert (service.read(f"/runs/{run_id}")["reply"], shop.paid) == ("Refunded.", [("refund_order", "ORD-1", 4990)])
    *_, added_since, removed_since = (result["content"] for result in model.results())
    assert added_since.startswith("No tool matches.")
    assert "order, " in added_since
    assert "list_coupon" in removed_since
    sent = model.requests[0]["tools"]
    assert [request["tools"] for request in model.requests] == [sent] * 5
    assert (len(full), [tool["name"] for tool in sent]) == (200, ["search_tools", "call_tool"])
    assert len(json.dumps(sent)) * 10 < len(json.dumps(full))
    assert not Event.objects.filter(tool="call_tool")
    client.force_login(gate.user("sam"))
    page = client.get(f"/runs/{run_id}/").text
    assert ("refund_order" in page, "Tool search" in page, "call_tool" in page) == (True, True, False)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("update_address", "update_address"),
        ("Updating addresses", "update_address"),
        ("archive the policies", "archive_policy"),
        ("exportGiftCards", "export_gift_card"),
        ("tagged boxes", "tag_box"),
        ("list statuses", "list_status"),
        ("I want a refund for my order", "refund_order"),
        ("give store credit", "issue_credit"),
        ("reason", "refund_order"),
        ("the", None),
        ("", None),
    ],
)
def test_ranking(query, best):
    index = Index([{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in TOOLS])

    assert next((match["name"] for match in index.matches(query)), None) == best


@pytest.mark.parametrize("name", ["claude-sonnet-5-6", "openai:gpt-5", "openai-chat:gpt-5"])
def test_each_misuse_of_search_gets_an_error_that_says_what_to_do(gate, model, deploy, name):
    deploy(*TOOLS, tool_search=True, model=name)
    misuses = {
        "amount_cents is missing": through("refund_order", order_id="ORD-1"),
        "must be a JSON object": call("call_tool", name="refund_order", arguments="ORD-1"),
        "holds all of that tool's arguments": call("call_tool", name="refund_order", **REFUND),
        'takes only "name"': call("call_tool", name=7),
        "no tool named 'teleport'. Find one with search_tools.": through("teleport"),
        "no tool named 'call_tool'": call("call_tool", name="call_tool", arguments={"name": "refund_order"}),
        'takes only "query"': call("search_tools"),
        "at most 200 characters": call("search_tools", query="x" * 201),
    }
    gate.start(reply(*misuses.values()), say("Sorry."))

    for advice, result in zip(misuses, model.results(), strict=True):
        assert result.get("is_error") or result["content"].startswith("Error: ")
        assert advice in result["content"]
    assert not Request.objects.exists()


def test_a_call_tool_that_is_not_json_gets_an_error_result(gate, model, deploy):
    deploy(*TOOLS, tool_search=True, model="openai:gpt-5")
    run = gate.start(call("call_tool") | {"input": '{"name": "refund_order", "argu'}, say("Sorry."))

    [result] = model.results()
    assert "not valid JSON" in result["content"]
    assert (run.reply, gate.events(tool="call_tool")) == ("Sorry.", ["call.refused"])


@pytest.mark.parametrize("tool_search", [False, True])
def test_a_tool_outside_the_subset_is_neither_shown_nor_run(gate, model, shop, deploy, service, tool_search):
    deploy(*TOOLS, tool_search=tool_search)
    gate.policy(refund_order={"default": "allow"})
    attempts = [call("refund_order", **REFUND), through("refund_order", **REFUND)]
    model.script(reply(*attempts, call("search_tools", query="refund order")), say("I cannot."))

    start(service, tools=["lookup_order"])
    gate.work()

    assert all("no tool named" in result["content"] for result in model.results()[:2])
    shown = json.dumps([model.requests[0], model.results()[2]])
    assert ("lookup_order" in shown, "refund_order" in shown, shop.paid) == (True, False, [])


def test_the_subset_is_part_of_what_an_idempotency_key_starts(service):
    key = {"Idempotency-Key": "ticket-1"}
    run = start(service, key, tools=["lookup_order", "refund_order"]).json()

    assert start(service, key, tools=["refund_order", "lookup_order", "refund_order"]).json()["id"] == run["id"]
    for tools in (["lookup_order"], [], None):
        assert "different body" in refusal(start(service, key, tools=tools), 409)
    start(service, tools=["refund_order", "lookup_order"])
    assert Setup.objects.count() == 1


def test_an_empty_subset_gives_the_model_no_tools(gate, model, deploy, service):
    deploy(*TOOLS, tool_search=True)
    model.script(say("Hello."))
    start(service, tools=[])
    gate.work()

    assert "tools" not in model.requests[0]


def test_a_subset_that_cannot_work_is_refused(deploy, service):
    assert "no tool named 'refund'" in refusal(start(service, tools=["lookup_order", "refund"]), 422)
    assert "tools" in refusal(start(service, tools="lookup_order"), 422)
    deploy(lookup_order, refund_order, tool_choice=lookup_order)
    assert "must include 'lookup_order'" in refusal(start(service, tools=["refund_order"]), 422)
    deploy(lookup_order, tool_choice="any")
    assert "cannot be empty" in refusal(start(service, tools=[]), 422)


def test_a_search_in_a_reply_that_was_cut_off_gets_an_error_like_any_other_call(gate, model, deploy):
    deploy(*TOOLS, tool_search=True)

    gate.start(reply(call("search_tools", query="refund"), stop="max_tokens"), say("Sorry."))

    [result] = model.results()
    assert result["is_error"] is True
    assert "ended before this call was complete" in result["content"]
