"""The log refuses changes, proves itself, and exports whole."""

import csv
import io
import json
import os
import subprocess
import sys
import threading

import pytest
from django.core.management import CommandError
from django.db import IntegrityError, connections

from approvals.models import Event
from tests.support.auditing import EVENTS, OTHER_KEY, audit, save, short_log, sql


@pytest.fixture
def log(gate, monkeypatch):
    return short_log(gate, monkeypatch)


@pytest.fixture
def exported(log, tmp_path):
    return save(tmp_path / "log", "export"), save(tmp_path / "key", "public-key")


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


def test_the_log_verifies_while_the_server_keeps_appending(log):
    def append():
        for number in range(20):
            log.decide(log.submit(order_id=f"N{number}"), ("approve", "decline")[number % 2], work=False)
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
    intact = verify("--public-key", key, file, "--checkpoint", save(tmp_path / "checkpoint", "checkpoint"))
    absent = verify(tmp_path / "absent", "--public-key", key)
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
