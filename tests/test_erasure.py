"""One customer's content goes, and everything else stays true."""

import csv
import io
import json
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connection

from agent.models import Run
from approvals import actors
from approvals.actions import erasure
from approvals.actions.holds import lift_hold
from approvals.errors import Conflict, Forbidden
from approvals.models import Event, Request
from tests.support.api import Caller
from tests.support.model_server import call, fail, say

MARK = "zq-marker"
CUSTOMER = f"{MARK}@example.com"


def audit(*arguments):
    out = io.StringIO()
    call_command("audit", *arguments, stdout=out)
    return out.getvalue()


def erase(customer=CUSTOMER):
    return audit("erase", "--customer", customer)


def tables_with(text):
    return {model.__name__ for model in apps.get_models() if text in str(list(model.objects.values_list())).lower()}


@pytest.fixture
def past(gate, shop):
    """The marker in every place that a customer's text can reach, and one request of someone else."""
    gate.decide(gate.ask(customer="bob", order_id="BOB-1", message="Bob's words"))
    shop.facts = {"Address": f"1 {MARK} Street"}
    shop.on_lookup = lambda: {"name": MARK}
    theirs = {"customer": CUSTOMER, "message": f"I am {MARK}. " * 400}
    gate.start(call("lookup_order", order_id=MARK), call("refund_order", order_id=MARK), say(f"Hi {MARK}"), **theirs)
    amended = gate.ask(order_id=f"{MARK}-1", **theirs)
    gate.write(Run.objects.get(id=amended.run_id), f"Still {MARK}")
    gate.decide(amended, arguments={"amount_cents": 1000}, reason=f"Less for {MARK}", note=f"{MARK} again")
    with pytest.raises(Conflict):
        gate.decide(amended, "decline", reason=f"Too late, {MARK}")
    gate.decide(gate.submit(order_id=f"{MARK}-2", customer=CUSTOMER, conversation=MARK), "decline", reason=MARK)
    assert gate.start(fail(400), **theirs).status == "failed"
    return gate


def test_no_trace_of_the_text_is_left_and_the_log_still_verifies(past, monkeypatch):
    monkeypatch.setattr(erasure, "SEQS_PER_EVENT", 4)
    kept = ("id", "status", "amount_minor", "decided_by", "approvers", "customer_key")
    before = list(Request.objects.order_by("seq").values(*kept))
    had_content = set(Event.objects.exclude(content="").values_list("seq", flat=True))
    assert tables_with(MARK) == {"Event", "Request", "Run", "Entry"}

    said = erase(f" {CUSTOMER.upper()} ")

    blanked = sorted(had_content & set(Event.objects.filter(content="", salt="").values_list("seq", flat=True)))
    assert said == f"Erased the content of 3 runs, 2 requests and {len(blanked)} events.\n"
    assert tables_with(MARK) == set()
    assert tables_with("bob") == {"Event", "Request", "Run", "Entry"}
    assert list(Request.objects.order_by("seq").values(*kept)) == before
    assert set(Run.objects.filter(customer="").values_list("status", flat=True)) == {"stopped"}
    lists = [event.signed["data"]["events"] for event in Event.objects.filter(name="customer.erased").order_by("seq")]
    assert lists == [blanked[start : start + 4] for start in range(0, len(blanked), 4)]
    assert audit("verify").startswith("Intact")
    assert erase() == "Nothing that is finished holds content of this customer.\n"
    assert Event.objects.filter(name="customer.erased").count() == len(lists)


def test_the_bytes_leave_the_files_of_sqlite(past):
    def on_disk():
        database = Path(connection.settings_dict["NAME"])
        return any(MARK.encode() in path.read_bytes() for path in database.parent.glob(f"{database.name}*"))

    sqlite = connection.vendor == "sqlite"
    assert on_disk() == sqlite
    erase()
    assert not on_disk()


def test_every_page_and_route_still_opens(past, client):
    erase()
    client.force_login(past.user("omar", "auditor", "reviewer", "admin"))
    api = Caller(past.key("omar", "audit"))
    paths = ["/", "/history/", "/history/events/", "/history/reports/", "/history/sample/", "/runs/", "/runs/failed/"]
    for request in Request.objects.all():
        paths += [f"/history/{request.id}/", f"/requests/{request.id}/", f"/requests/{request.id}/card/"]
        assert api.read(f"/requests/{request.id}")["status"] == request.status
    for run in Run.objects.all():
        paths += [f"/runs/{run.id}/", f"/runs/{run.id}/changes/?final=1&mark=old"]
        assert api.read(f"/runs/{run.id}")["status"] == run.status

    for path in paths:
        assert client.get(path, follow=True).status_code == 200, path
    assert "content was erased" in client.get(f"/runs/{Run.objects.filter(customer='').first().id}/").text
    assert len(api.read("/requests")["items"]) == 3
    rows = csv.DictReader(io.StringIO(audit("export", "--format", "csv")))
    assert [row["integrity"] for row in rows] == ["intact", "erased", "erased"]


def test_what_is_open_is_left_whole_and_named(gate, shop):
    gate.model.respond = lambda body: say("Done.")
    run = gate.start(call("refund_order", order_id="A", amount_cents=100), customer=CUSTOMER)
    gate.model.script(call("refund_order", order_id="B", amount_cents=200))
    first = gate.decide(Request.objects.get())
    second = Request.objects.get(status="pending")
    alone = gate.submit(customer=CUSTOMER)

    said = erase()

    assert "Still open, so not erased: 1 run and 2 requests." in said
    assert all(str(row.id) in said for row in (run, second, alone))
    assert Request.objects.get(id=first.id).result
    gate.decide(second)
    gate.decide(alone, "decline")
    assert [order for _, order, _ in shop.paid] == ["A", "B"]
    assert erase().startswith("Erased the content of 1 run, 3 requests")
    assert tables_with(MARK) == set()


def test_totals_and_holds_still_bind(gate):
    gate.policy(refund_order={"default": "review", "rules": [{"name": "Small", "then": "allow", "up_to": "20.00 USD"}]})
    assert gate.ask(1500, "A", customer=CUSTOMER).status == "succeeded"
    erase()
    over_the_total = gate.submit(1500, "A", customer=CUSTOMER)
    assert over_the_total.status == "pending"

    gate.decide(over_the_total, "decline")
    erase()
    assert gate.submit(100, "B", customer=CUSTOMER).status == "pending"
    lift_hold(actor=gate.user().as_actor(), request_id=over_the_total.id, reason="Cleared up")
    assert gate.submit(100, "C", customer=CUSTOMER).automatic
    assert audit("verify").startswith("Intact")


def test_a_run_with_no_content_in_the_log_is_erased_on_the_record(gate):
    gate.start(say("Hello."), customer=CUSTOMER)
    erase()
    assert gate.events()[-2:] == ["run.stopped", "customer.erased"]


@pytest.mark.parametrize("customer", ["nobody", "", "  ", "a" * 5000, "\udcff"])
def test_an_unknown_customer_is_an_error_that_changes_nothing(gate, customer):
    gate.decide(gate.submit(customer=""), "decline")
    before = list(Event.objects.values())
    with pytest.raises(CommandError, match="customer"):
        erase(customer)
    assert list(Event.objects.values()) == before


def test_only_an_admin_erases(gate):
    with pytest.raises(Forbidden):
        erasure.erase_customer(actor=actors.service("shop"), customer=CUSTOMER)


def test_a_collector_follows_the_log_and_gets_the_lines_of_the_export(past):
    past.user("omar", "auditor")
    api = Caller(past.key("omar", "audit"))
    page = api.read("/audit/events", limit=10)
    items = page["items"]
    while page["next"]:
        page = api.read("/audit/events", after=2, limit=10, cursor=page["next"])
        items += page["items"]

    assert items == [json.loads(line) for line in audit("export").splitlines()[: len(items)]]
    assert len(items) > 20
    last = Event.objects.latest("seq").seq
    assert api.read("/audit/events", after=last) == {"items": [], "next": None}
    erase()
    assert api.read("/audit/events", after=last)["items"][-1]["name"] == "customer.erased"
    for bad in ("-1", "x", str(2**63)):
        assert api.get("/audit/events", after=bad).status_code == 422
