"""The log refuses changes, proves itself, and exports whole."""

import csv
import io
import json
import os
import subprocess
import sys
import threading

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection, connections
from django.db.models import F

from approvals.audit import chain, triggers
from approvals.models import Event, Gate
from approvals.queries import events, records
from approvals.queries.gate import signer

EVENTS = "approvals_event"
COPIED = "name, time, actor, tool, customer_key, body, signature, content, salt"
OTHER_KEY = chain.Signer("11" * 32)


def audit(*arguments):
    out = io.StringIO(newline="")
    call_command("audit", *map(str, arguments), stdout=out)
    return out.getvalue()


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


@pytest.fixture
def log(gate, monkeypatch):
    """Five events: a person, then two requests, each with its decision."""
    monkeypatch.setattr(events, "BATCH", 2)
    monkeypatch.setattr(records, "BATCH", 1)
    gate.user("sam")
    gate.decide(gate.submit(64000, "ORD-1", customer="李雷"), reason="Photo\u2028checked", work=False)
    gate.decide(gate.submit(-500, "ORD-2"), "decline", note="Suspect fraud", work=False)
    return gate


@pytest.fixture
def unguarded(log):
    triggers.drop(connection)
    yield log
    triggers.install(connection)


@pytest.fixture
def exported(log, tmp_path):
    (tmp_path / "key").write_text(audit("public-key"))
    (tmp_path / "log").write_text(audit("export"), encoding="utf-8")
    return tmp_path / "log", tmp_path / "key"


@pytest.mark.parametrize(
    "statement",
    [
        f"UPDATE {EVENTS} SET body = 'x' WHERE seq = 2",
        f"UPDATE {EVENTS} SET content = 'x' WHERE seq = 2",
        f"UPDATE {EVENTS} SET content = '', salt = '', actor = 'kim' WHERE seq = 3",
        f"DELETE FROM {EVENTS} WHERE seq = 5",
        f"DELETE FROM {EVENTS}",
    ],
)
def test_the_database_refuses_to_change_or_delete_an_event(log, statement):
    with pytest.raises(IntegrityError, match="append-only"):
        sql(statement)
    assert audit("verify").startswith("Intact: 5 events.")


TAMPERING = {
    "edit": (f"UPDATE {EVENTS} SET body = replace(body, '64000', '1999')", "2 does not match its signature"),
    "edit content": (f"UPDATE {EVENTS} SET content = replace(content, '64000', '1999')", "2 has content that differs"),
    "blank content": (f"UPDATE {EVENTS} SET content = '', salt = '' WHERE seq = 4", "4 has lost its content"),
    "add content": (f"UPDATE {EVENTS} SET content = 'x' WHERE seq = 1", "1 has content that was never signed"),
    "edit actor": (f"UPDATE {EVENTS} SET actor = 'kim' WHERE seq = 3", "3 differs .* “actor”"),
    "edit time": (f"UPDATE {EVENTS} SET time = '2020-01-01 00:00:00' WHERE seq = 3", "3 differs .* “time”"),
    "detach": (f"UPDATE {EVENTS} SET request_id = NULL WHERE seq = 3", "3 differs .* “request_id”"),
    "delete": (f"DELETE FROM {EVENTS} WHERE seq = 3", "3 is missing"),
    "reorder": (f"UPDATE {EVENTS} SET seq = 0 WHERE seq = 3", "1 is missing or out of order"),
    "insert": (
        f"INSERT INTO {EVENTS} (seq, {COPIED}) SELECT 6, {COPIED} FROM {EVENTS} WHERE seq = 3",
        "6 is missing or out of order",
    ),
    "cut the tail": (f"DELETE FROM {EVENTS} WHERE seq > 3", "4 is missing"),
    "delete everything": (f"DELETE FROM {EVENTS}", "1 is missing"),
    "rewind the head": ("UPDATE approvals_gate SET seq = 3", "4 lies beyond"),
    "replace the head": ("UPDATE approvals_gate SET head = 'x'", "5 is not the event"),
    "delete the head": ("DELETE FROM approvals_gate", "1 lies beyond"),
}


@pytest.mark.parametrize(("statement", "finding"), TAMPERING.values(), ids=TAMPERING)
def test_tampering_is_named_in_the_database_and_in_its_export(unguarded, tmp_path, statement, finding):
    sql(statement)
    (tmp_path / "log").write_text(audit("export"), encoding="utf-8")
    for arguments in ([], [tmp_path / "log"]):
        with pytest.raises(CommandError, match=f"Tampered: Event {finding}") as caught:
            audit("verify", *arguments)
        assert caught.value.returncode == 1


def test_a_chain_signed_again_with_another_key_is_caught(unguarded):
    for event in Event.objects.all():
        event.signature = OTHER_KEY.sign(chain.signed_text(chain.event_hash(event.body)))
        event.save()
    Gate.objects.update(sealed_secret=OTHER_KEY.seal(b"secret"))
    with pytest.raises(CommandError, match="Event 1 does not match its signature"):
        audit("verify")


def test_a_truly_signed_event_from_another_history_breaks_the_link(unguarded):
    body = Event.objects.get(seq=3).body.replace('"viewed_ms":null', '"viewed_ms":1')
    Event.objects.filter(seq=3).update(body=body, signature=signer().sign(chain.signed_text(chain.event_hash(body))))
    with pytest.raises(CommandError, match="Event 4 does not link"):
        audit("verify")


def test_an_edit_stays_visible_after_the_server_appends(unguarded):
    Event.objects.filter(seq=5).update(body=F("name"))
    unguarded.submit()
    with pytest.raises(CommandError, match="Event 5 does not match"):
        audit("verify")


def test_the_log_verifies_while_the_server_keeps_appending(log):
    def append():
        for number in range(40):
            log.submit(order_id=f"N{number}")
        connections.close_all()

    writer = threading.Thread(target=append)
    writer.start()
    try:
        while writer.is_alive():
            assert audit("verify").startswith("Intact")
    finally:
        writer.join()
    assert audit("verify").startswith("Intact: 45 events.")


def test_an_export_holds_arguments_and_reasons_and_verifies_with_no_database(exported, django_assert_num_queries):
    file, key = exported
    *rows, end = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    assert json.loads(rows[1]["content"])["set"]["arguments"]["amount_cents"] == 64000
    assert json.loads(rows[4]["content"])["reason"] == "Outside the return window"
    with django_assert_num_queries(0):
        assert audit("verify", file, "--public-key", key) == f"Intact: 5 events. The last has the hash {end['hash']}.\n"


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (lambda lines: [], "cut short"),
        (lambda lines: lines[:-1], "stops after event 5"),
        (lambda lines: [*lines[:2], lines[2][:50]], "Line 3 is not event 3"),
        (lambda lines: [*lines, lines[0]], "goes on after"),
        (lambda lines: [b"\xff\xfe[", *lines], "Line 1"),
        (lambda lines: [b"[" * 100_000], "Line 1"),
        (lambda lines: [b'{"actor":"kim",' + lines[0][1:], *lines[1:]], "Line 1"),
        (lambda lines: [b'{"public_key":"00",' + lines[0][1:], *lines[1:]], "Line 1"),
        (lambda lines: [lines[0].replace(b'"salt":""', b'"salt":null'), *lines[1:]], "Event 1 holds"),
    ],
)
def test_a_damaged_export_does_not_verify(exported, damage, finding):
    file, key = exported
    file.write_bytes(b"".join(damage(file.read_bytes().splitlines(keepends=True))))
    with pytest.raises(CommandError, match=finding):
        audit("verify", file, "--public-key", key)


@pytest.mark.parametrize(("text", "finding"), [(OTHER_KEY.public_key, "not the log's key"), ("", "64 hex digits")])
def test_a_wrong_public_key_verifies_nothing(exported, text, finding):
    file, key = exported
    key.write_text(text)
    for arguments in ([], [file]):
        with pytest.raises(CommandError, match=finding):
            audit("verify", *arguments, "--public-key", key)


def test_verifying_a_file_needs_no_settings_and_creates_no_data_folder(exported, tmp_path):
    def verify(*arguments):
        command = [sys.executable, "manage.py", "audit", "verify", *arguments]
        env = os.environ | {"OKAYED_HOME": str(tmp_path / "home")}
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    file, key = exported
    intact, absent = verify("--public-key", key, file), verify(tmp_path / "absent", "--public-key", key)
    assert (intact.returncode, intact.stdout[:17]) == (0, "Intact: 5 events.")
    assert (absent.returncode, absent.stderr[:25]) == (1, "Not verified: Cannot read")
    assert not (tmp_path / "home").exists()


def csv_rows():
    text = audit("export", "--format", "csv")
    assert text.startswith("\ufeffrequest,")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def test_the_csv_has_a_row_for_each_request_with_numbers_times_and_reasons(log):
    approved, declined = csv_rows()
    assert (approved["customer"], approved["amount"], approved["currency"]) == ("李雷", "640.00", "USD")
    assert (approved["approved_by"], approved["reason"]) == ("sam", "Photo\u2028checked")
    assert json.loads(approved["arguments"])["order_id"] == "ORD-1"
    assert approved["created_at"] == Event.objects.get(seq=2).signed["time"][:19] + "Z"
    assert (declined["outcome"], declined["amount"]) == ("declined", "-5.00")
    assert (declined["reason"], declined["internal_notes"]) == ("Outside the return window", "sam: Suspect fraud")


def test_no_text_becomes_a_formula_or_overflows_a_cell(gate):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t1", "  =1", '=A1,"\n=2']
    for text in texts:
        gate.submit(customer=text)
    gate.submit(quotes={"customer": ["😀" * 1000] * 20})

    *rows, long = csv_rows()
    assert [row["customer"] for row in rows] == [f"'{text}" for text in texts]
    assert len(long["customer_wrote"].encode("utf-16-le")) < 2 * 32_767
    assert "[Cut:" in long["customer_wrote"]
