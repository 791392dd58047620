"""Admins see every tool with its totals, and set it with the three-way switch."""

import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.actions.submit import submit
from approvals.calls import Call, Origin, ToolSpec
from approvals.queries.gate import current_gate, policy_of
from tests.support.gate import SERVICE
from tests.support.model_server import call, say

SMALL = {"name": "Small", "then": "allow", "up_to": "20.00 USD"}


@pytest.fixture
def admin(gate, client):
    client.force_login(gate.user("alex", "admin"))
    return client


def listed(client):
    return {tool.name: tool for tool, _ in client.get("/tools/").context["rows"]}


def switch(client, tool, default, **fields):
    fields = {"tool": tool, "default": default, "based_on": current_gate().policy_version} | fields
    return client.post("/tools/switch/", fields, follow=True)


def request_from_elsewhere(tool):
    proposal = Call(spec=ToolSpec(name=tool), arguments={})
    submit(actor=SERVICE, call=proposal, origin=Origin(service="shop"), request_id=uuid.uuid4())


def test_tools_from_code_policy_and_requests_are_listed_with_the_unset_first(gate, admin):
    gate.policy(issue_credit={"default": "block"}, close_account={})
    request_from_elsewhere("crm/send_email")
    gate.clock.advance(days=8)

    assert list(listed(admin)) == ["crm/send_email", "refund_order", "lookup_order", "close_account", "issue_credit"]


def test_totals_cover_a_week_and_count_reads(gate, admin):
    gate.policy(refund_order={"rules": [SMALL]})
    gate.submit(100, "ORD-OLD")
    gate.clock.advance(days=8)
    for number, cents in enumerate((100, 5000, 5000, 5000)):
        gate.submit(cents, f"ORD-{number}", customer="grace")
    gate.start(call("lookup_order", order_id="ORD-1"), say("Found."))

    totals = {name: (tool.calls, tool.percent_automatic) for name, tool in listed(admin).items()}
    assert totals == {"refund_order": (4, 25), "lookup_order": (1, 100), "issue_credit": (0, 0)}
    text = admin.get("/tools/").text
    assert "Up to $20.00 runs automatically." in text
    assert "grace" not in text
    assert "ORD-" not in text


def test_each_tool_names_whoever_last_changed_it(gate, admin):
    gate.policy(refund_order={}, issue_credit={})
    switch(admin, "issue_credit", "block")

    authors = {name: tool.last_change and tool.last_change.author for name, tool in listed(admin).items()}
    assert authors == {"lookup_order": None, "issue_credit": "alex", "refund_order": "test"}


def test_a_side_effect_becomes_automatic_only_once_confirmed(gate, admin):
    assert "nobody will see them first" in switch(admin, "refund_order", "allow").text
    assert gate.submit().status == "pending"

    switch(admin, "refund_order", "allow", confirmed="yes")
    assert gate.submit(order_id="ORD-2").automatic


def test_blocking_and_allowing_a_read_take_one_press(gate, admin):
    switch(admin, "refund_order", "block")
    assert gate.submit().status == "blocked"
    assert "lookup_order now runs automatically" in switch(admin, "lookup_order", "allow").text


def test_turning_rules_off_is_confirmed_first(gate, admin):
    gate.policy(refund_order={"rules": [SMALL]})
    assert "Up to $20.00 runs automatically." in switch(admin, "refund_order", "review").text
    assert gate.submit(100).automatic

    switch(admin, "refund_order", "review", confirmed="yes")
    assert gate.submit(100, "ORD-2").status == "pending"


def test_a_stale_switch_overwrites_nothing(gate, admin):
    gate.policy(refund_order={"default": "block"})

    assert "not applied" in switch(admin, "refund_order", "review", based_on=0).text
    assert policy_of(current_gate()).tools["refund_order"].default == "block"


@pytest.mark.parametrize(
    ("tool", "default", "status"), [("nonesuch", "block", 404), ("a b", "block", 422), ("refund_order", "maybe", 422)]
)
def test_a_bad_switch_is_refused(admin, tool, default, status):
    assert switch(admin, tool, default).status_code == status
    assert current_gate().policy_version == 0


@pytest.mark.parametrize("role", ["reviewer", "auditor"])
def test_only_admins_see_or_switch_tools(gate, client, role):
    client.force_login(gate.user("sam", role))

    assert client.get("/tools/").status_code == 403
    assert switch(client, "refund_order", "block").status_code == 403


def test_more_tools_cost_no_more_queries(admin):
    def queries():
        admin.get("/tools/")
        with CaptureQueriesContext(connection) as captured:
            admin.get("/tools/")
        return len(captured)

    few = queries()
    for number in range(5):
        request_from_elsewhere(f"tool_{number}")
    assert queries() == few
