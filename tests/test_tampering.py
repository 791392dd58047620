"""Someone who can write to the database, but lacks the signing key, is caught by `audit verify`."""

import json

import pytest
from django.core.management import CommandError
from django.db import connection

from approvals.actions import changes
from approvals.actions.claim import claim
from approvals.actions.switches import set_switch
from approvals.actions.transaction import action
from approvals.actors import SYSTEM, operator
from approvals.audit import chain, triggers
from approvals.models import Event, Request
from approvals.queries.gate import signer
from approvals.values import canonical
from tests.support.auditing import EVENTS, OTHER_KEY, audit, save, short_log, sql

COPIED = "name, time, actor, tool, request_id, customer_key, body, signature, content, salt"
EDIT = f"UPDATE {EVENTS} SET body = replace(body, '64000', '1999')"


@pytest.fixture
def log(gate, monkeypatch):
    short_log(gate, monkeypatch)
    triggers.drop(connection)
    yield gate
    triggers.install(connection)


def refused(finding, *arguments):
    with pytest.raises(CommandError, match=f"^Tampered: {finding}") as failure:
        audit("verify", *arguments)
    assert failure.value.returncode == 1


@pytest.fixture
def caught(log, tmp_path):
    """In the database, and in an export of it against the key that the auditor was given earlier."""
    key = save(tmp_path / "key", "public-key")

    def check(finding, *arguments):
        refused(f"Event {finding}", *arguments)
        refused(f"Event {finding}", save(tmp_path / "log", "export"), "--public-key", key, *arguments)

    return check


def cut_after(seq):
    """As a careful forger would: the rows and the recorded end go back too."""
    sql("DELETE FROM approvals_hold")
    for table in ("approvals_decision", "approvals_request", EVENTS):
        sql(f"DELETE FROM {table} WHERE seq > %s", seq)
    sql("UPDATE approvals_gate SET seq = %s, head = %s", seq, chain.event_hash(Event.objects.get(seq=seq).body))


def test_edit(caught):
    sql(EDIT)
    caught("2 does not match its signature")


def test_delete(caught):
    sql(f"DELETE FROM {EVENTS} WHERE seq = 3")
    caught("3 is missing")


def test_insert(caught):
    sql(f"INSERT INTO {EVENTS} (seq, {COPIED}) SELECT 6, {COPIED} FROM {EVENTS} WHERE seq = 3")
    caught("6 is missing or out of order")


def test_reorder(caught):
    for old, new in ((3, 99), (4, 3), (99, 4)):
        sql(f"UPDATE {EVENTS} SET seq = %s WHERE seq = %s", new, old)
    caught("3 is missing or out of order: event 4 is in its place")


def test_recompute_the_whole_chain_without_the_key(caught):
    sql(EDIT)
    head = chain.GENESIS
    for event in Event.objects.order_by("seq"):
        body = canonical(json.loads(event.body) | {"prev": head})
        head = chain.event_hash(body)
        signature = OTHER_KEY.sign(chain.signed_text(head))
        sql(f"UPDATE {EVENTS} SET body = %s, signature = %s WHERE seq = %s", body, signature, event.seq)
    sql("UPDATE approvals_gate SET head = %s, sealed_secret = %s", head, OTHER_KEY.seal(b"secret"))
    caught("1 does not match its signature")


def test_edit_then_let_the_server_append(log, caught):
    sql(f"UPDATE {EVENTS} SET body = replace(body, 'sam', 'kim') WHERE seq = 5")
    sql("UPDATE approvals_gate SET head = %s", chain.event_hash(Event.objects.get(seq=5).body))
    log.submit()
    caught("5 does not match its signature")


def test_change_only_a_requests_row(log):
    sql("UPDATE approvals_request SET amount_minor = 1999 WHERE seq = 2")
    refused("Event 2 disagrees with the row of request .* in “amount_minor”")


def test_cut_the_tail(caught, tmp_path):
    checkpoint = save(tmp_path / "checkpoint", "checkpoint")
    cut_after(3)
    assert audit("verify").startswith("Intact: 3 events.")
    caught("4 is missing: the checkpoint of .* has event 5", "--checkpoint", checkpoint)


def test_cut_the_tail_then_let_the_server_append(log, caught, tmp_path):
    checkpoint = save(tmp_path / "checkpoint", "checkpoint")
    cut_after(3)
    for _ in range(3):
        log.submit()
    caught("5 is not the one in the checkpoint", "--checkpoint", checkpoint)


TAMPERING = {
    "edit content": (f"UPDATE {EVENTS} SET content = replace(content, '64000', '1999')", "2 has content that differs"),
    "blank content": (f"UPDATE {EVENTS} SET content = '', salt = '' WHERE seq = 4", "4 has lost its content"),
    "add content": (f"UPDATE {EVENTS} SET content = 'x' WHERE seq = 1", "1 has content that was never signed"),
    "edit actor": (f"UPDATE {EVENTS} SET actor = 'kim' WHERE seq = 3", "3 differs .* “actor”"),
    "edit time": (f"UPDATE {EVENTS} SET time = '2020-01-01 00:00:00' WHERE seq = 3", "3 differs .* “time”"),
    "detach": (f"UPDATE {EVENTS} SET request_id = NULL WHERE seq = 3", "3 differs .* “request_id”"),
    "cut the tail": (f"DELETE FROM {EVENTS} WHERE seq > 3", "4 is missing"),
    "delete everything": (f"DELETE FROM {EVENTS}", "1 is missing"),
    "rewind the head": ("UPDATE approvals_gate SET seq = 3", "4 lies beyond"),
    "replace the head": ("UPDATE approvals_gate SET head = 'x'", "5 is not the event"),
    "delete the head": ("DELETE FROM approvals_gate", "1 lies beyond"),
}


@pytest.mark.parametrize(("statement", "finding"), TAMPERING.values(), ids=TAMPERING)
def test_other_changes_to_the_log(caught, statement, finding):
    sql(statement)
    caught(finding)


def test_a_truly_signed_event_from_another_history_breaks_the_link(caught):
    body = Event.objects.get(seq=3).body.replace('"viewed_ms":null', '"viewed_ms":1')
    Event.objects.filter(seq=3).update(body=body, signature=signer().sign(chain.signed_text(chain.event_hash(body))))
    caught("4 does not link")


def test_an_erasure_excuses_only_the_events_that_it_names(caught):
    audit("erase", "--customer", "ada")
    assert audit("verify").startswith("Intact: 6 events.")
    sql(f"UPDATE {EVENTS} SET content = '', salt = '' WHERE seq = 3")
    caught("3 has lost its content")


ROWS = {
    "arguments": ("UPDATE approvals_request SET arguments = '{}'", "Event 2 disagrees .* “arguments”"),
    "decider": ("UPDATE approvals_request SET decided_by = 'kim'", "Event 3 disagrees .* “decided_by”"),
    "unset column": ("UPDATE approvals_request SET resolved_by = 'kim'", "Event 2 disagrees .* “resolved_by”"),
    "move a request": ("UPDATE approvals_request SET seq = 99 WHERE seq = 2", "Event 2 .* row is missing"),
    "answer": ("UPDATE approvals_decision SET answer = 'approve'", "Event 5 .* decision in “answer”"),
    "delete a decision": ("DELETE FROM approvals_decision WHERE seq = 3", "Event 3 made a decision whose row"),
    "rename a decider": ("UPDATE approvals_user SET username = 'x' || username", "Event 3 .* decision in “decider”"),
    "add a decision": (
        (
            "INSERT INTO approvals_decision (seq, request_id, revision, user_id, answer, amended, new_authority, "
            "created_at) SELECT 9, request_id, 2, user_id, answer, amended, new_authority, created_at "
            "FROM approvals_decision WHERE seq = 3"
        ),
        "Event 2 .* decision which no event made",
    ),
    "lift a hold": ("UPDATE approvals_hold SET lifted_at = created_at", "Event 5 .* hold in “lifted_at”"),
    "delete a hold": ("DELETE FROM approvals_hold", "Event 5 made a hold whose row"),
    "policy": ("UPDATE approvals_policyversion SET document = '{}'", "Event 6 .* version 1 in “document”"),
    "delete a policy": ("DELETE FROM approvals_policyversion", "Event 6 .* row is missing"),
    "policy in force": ("UPDATE approvals_gate SET policy_version = 0", "Event 6 .* “policy_version”"),
    "switch off": ("UPDATE approvals_gate SET halted = false", "Event 7 .* “halted”"),
    "switch on": ("UPDATE approvals_gate SET review_everything = true", "The gate's “review_everything”"),
}


@pytest.mark.parametrize(("statement", "finding"), ROWS.values(), ids=ROWS)
def test_other_changes_to_rows(log, statement, finding):
    log.policy(refund_order={"default": "allow"})
    set_switch(actor=operator("root"), switch="halted", on=True)
    sql(statement)
    refused(finding)


@pytest.mark.parametrize("seq", [3, 99])
def test_a_request_that_no_event_submitted(log, seq):
    forged = Request.objects.get(seq=2)
    forged.id, forged.seq = None, seq
    forged.save(force_insert=True)
    refused(f"Request {forged.id} has a row that no event submitted")


def test_an_execution_approved_only_in_its_row_shows_even_in_an_export(log, caught):
    request = log.submit(order_id="ORD-3")
    approvers = Request.objects.get(seq=2).approvers
    sql("UPDATE approvals_request SET status = 'approved', approvers = %s WHERE seq = 6", json.dumps(approvers))
    claim(actor=SYSTEM, request_id=request.id)
    caught("7 begins an execution that neither")


def test_an_execution_with_too_few_approvals(log, caught):
    log.policy(refund_order={"rules": [{"name": "Two", "then": "review", "approvals": 2}]})
    request = log.submit(order_id="ORD-3")
    one = json.dumps([request.requirements[0] | {"approvals": 1}])
    log.policy(refund_order={})
    sql("UPDATE approvals_request SET requirements = %s WHERE seq = 7", one)
    claim(actor=SYSTEM, request_id=log.decide(request, work=False).id)
    caught("10 begins an execution that neither")


def test_an_execution_of_other_arguments_than_were_approved(log, caught):
    request = Request.objects.get(seq=2)
    with action() as act:
        changes.change(act, request, "request.amended", revision=2, arguments_seq=act.next_seq)
    claim(actor=SYSTEM, request_id=request.id)
    caught("7 begins an execution that neither")
