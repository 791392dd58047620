"""Checkpoints, the background verification, changing the key, and the documented format."""

import logging
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import CommandError
from django.db import connection

from agent.sweeper import verify_log
from approvals.actions import verification
from approvals.actions.claim import claim
from approvals.actions.holds import lift_hold
from approvals.actions.outcomes import give_up, report, resolve_unknown
from approvals.actions.transaction import action
from approvals.actors import SYSTEM, operator
from approvals.audit import chain, handover, jsonl, triggers
from approvals.models import Gate, VerificationRecord
from approvals.queries.events import read_log
from approvals.queries.gate import Digests, current_gate, signer
from approvals.queries.verification import FORGED, last_verification
from tests.support.auditing import EVENTS, OTHER_KEY, OTHER_SEED, audit, save, short_log, sql

ROOT = operator("root")


@pytest.fixture
def log(gate, monkeypatch):
    monkeypatch.setattr(verification, "BATCH", 2)
    return short_log(gate, monkeypatch)


@pytest.fixture
def rotate(log, settings, monkeypatch):
    monkeypatch.setenv("OKAYED_SIGNING_KEY", settings.OKAYED_SIGNING_KEY)
    monkeypatch.setenv("OKAYED_NEW_SIGNING_KEY", OTHER_SEED)

    def rotate_and_restart():
        audit("rotate-key")
        settings.OKAYED_SIGNING_KEY = OTHER_SEED

    return rotate_and_restart


def verified():
    verify_log()
    seq, _, problem = last_verification(actor=ROOT)
    return seq, problem


def test_an_honest_history_of_every_kind_reconciles(log):
    sam = log.user("sam").as_actor()
    log.policy(refund_order={"rules": [{"name": "Small", "then": "allow", "up_to": "10.00 USD"}]})
    automatic = log.submit(500, "ORD-3", customer="bo")
    amended = log.decide(log.submit(9000, "ORD-4", customer="cy"), arguments={"amount_cents": 8000}, work=False)
    log.decide(log.submit(9000, "ORD-5", customer="cy"), "return", work=False)
    for request in (automatic, amended):
        claim(actor=SYSTEM, request_id=request.id)
    lift_hold(actor=sam, request_id=amended.id, reason="Checked")
    give_up(actor=SYSTEM, request_id=amended.id, cause="No answer")
    resolve_unknown(actor=sam, request_id=amended.id, happened=False)
    audit("erase", "--customer", "cy")
    report(actor=SYSTEM, request_id=amended.id, ok=True, result="Paid late")
    assert audit("verify").startswith("Intact")


def test_an_erasure_during_an_export_raises_no_false_alarm(log, tmp_path):
    lines = jsonl.lines(*read_log(actor=ROOT))
    first = next(lines)
    audit("erase", "--customer", "ada")
    (tmp_path / "log").write_text("".join([first, *lines]), encoding="utf-8")
    assert audit("verify", tmp_path / "log").startswith("Intact: 6 events.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_job_logs_a_checkpoint_when_the_log_has_grown(log, caplog, tmp_path, encoding):
    assert last_verification(actor=ROOT) is None
    assert verified() == verified() == (5, "")
    log.submit()
    assert verified() == (6, "")
    assert caplog.text.count("okayed-checkpoint-v1") == 2
    (tmp_path / "process.log").write_text(f"Started\n{caplog.text}", encoding=encoding, newline="\r\n")
    assert audit("verify", "--checkpoint", tmp_path / "process.log").endswith("up to event 6.\n")


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (lambda text: "", "holds no checkpoint"),
        (lambda text: text + text[:100], "line 2 is cut short"),
        (lambda text: text.replace(" 5 ", " 4 "), "is not signed"),
        (lambda text: text.replace(" 5 ", " 9 "), "is not signed"),
    ],
)
def test_a_bad_checkpoint_is_never_passed_over(log, tmp_path, damage, finding):
    (tmp_path / "checkpoint").write_text(damage(audit("checkpoint")))
    with pytest.raises(CommandError, match=f"^Not verified: .*{finding}"):
        audit("verify", "--checkpoint", tmp_path / "checkpoint")


def test_the_job_finds_an_erasure_in_a_later_batch(log):
    audit("erase", "--customer", "ada")
    assert verified() == (6, "")


def test_the_job_keeps_reporting_lost_content_and_logs_no_checkpoint(log, caplog):
    sql(f"UPDATE {EVENTS} SET content = '', salt = '' WHERE seq = 2")
    assert verified() == verified() == (1, "Event 2 has lost its content, and no erasure accounts for it.")
    assert [record.levelno for record in caplog.records] == [logging.ERROR]


def test_the_job_notices_a_tail_cut_behind_it(log):
    verify_log()
    triggers.drop(connection)
    sql(f"DELETE FROM {EVENTS} WHERE seq > 3")
    triggers.install(connection)
    Gate.objects.update(seq=3)
    assert verified() == (5, "Event 4 is missing: the log once reached event 5.")


def test_an_edited_record_of_verification_is_not_believed(log):
    verify_log()
    sql("UPDATE approvals_verificationrecord SET text = replace(text, '[5,', '[9,')")
    assert last_verification(actor=ROOT).problem == FORGED
    assert verified() == (5, "")


def test_a_slower_worker_does_not_undo_a_faster_ones_work(log):
    verification.verify_more()
    stale = VerificationRecord.objects.get()
    verify_log()
    assert not verification._store(verification.Progress(signer().public_key), instead_of=stale)
    assert last_verification(actor=ROOT).seq == 5


def test_the_first_public_key_verifies_across_a_change_of_key(log, rotate, tmp_path):
    key, before = save(tmp_path / "key", "public-key"), save(tmp_path / "before", "checkpoint")
    customer = Digests(current_gate()).customer("ada")
    verify_log()
    rotate()
    after = save(tmp_path / "after", "checkpoint")
    assert log.submit().customer_key == customer
    assert audit("public-key").split() == [key.read_text().strip(), OTHER_KEY.public_key]
    assert verified() == (7, "")
    for arguments in ([], ["--public-key", key], [save(tmp_path / "log", "export"), "--public-key", key]):
        assert audit("verify", *arguments, "--checkpoint", before, "--checkpoint", after).startswith("Intact: 7")


def test_the_old_key_writes_nothing_and_its_own_history_fails(log, rotate, settings, tmp_path):
    old, without_the_change = settings.OKAYED_SIGNING_KEY, save(tmp_path / "log", "export")
    rotate()
    with pytest.raises(CommandError, match="never hands over"):
        audit("verify", without_the_change, "--public-key", save(tmp_path / "key", "public-key"))
    settings.OKAYED_SIGNING_KEY = old
    for write in (log.submit, verify_log):
        with pytest.raises(chain.WrongKey):
            write()
    audit("rotate-key")
    assert current_gate().seq == 6


def test_a_key_named_only_in_the_database_is_not_trusted(log, settings):
    """The log's own key plays a forger's here, and claims to have handed over to the installation's."""
    with action() as act:
        data = handover.data(signer(), earlier=[], prev=act.gate.head)
        act.record(handover.EVENT, actor=ROOT, data=data | {"keys": [signer().public_key, OTHER_KEY.public_key]})
    settings.OKAYED_SIGNING_KEY = OTHER_SEED
    with pytest.raises(CommandError, match="Event 1 does not match"):
        audit("verify")


def test_a_key_in_the_environment_needs_its_successor_there(rotate, monkeypatch):
    monkeypatch.delenv("OKAYED_NEW_SIGNING_KEY")
    with pytest.raises(CommandError, match="OKAYED_NEW_SIGNING_KEY"):
        rotate()


def test_a_change_of_the_key_file_that_crashed_half_way_is_finished(log, settings, monkeypatch, tmp_path):
    def crash(*_):
        raise OSError("Power cut")

    monkeypatch.delenv("OKAYED_SIGNING_KEY", raising=False)
    settings.OKAYED_HOME, old = tmp_path, settings.OKAYED_SIGNING_KEY
    (tmp_path / "signing.key").write_text(old)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", crash)
        with pytest.raises(OSError, match="Power cut"):
            audit("rotate-key")
    audit("rotate-key")

    settings.OKAYED_SIGNING_KEY = (tmp_path / "signing.key").read_text()
    log.submit()
    assert audit("verify").startswith("Intact: 7 events.")
    assert [path.read_text() for path in tmp_path.glob("signing.key.*")] == [old]


def test_the_documented_verifier_checks_a_real_export(log, rotate, tmp_path):
    document = (Path(__file__).parents[1] / "docs/audit-format.md").read_text(encoding="utf-8")
    [program] = re.findall(r"```python\n(.*?)```", document, re.DOTALL)
    rotate()
    audit("erase", "--customer", "ada")
    export = save(tmp_path / "log", "export")
    command = [sys.executable, "-c", program, export, save(tmp_path / "key", "public-key")]

    assert subprocess.check_output(command, text=True) == f"Intact: 7 {current_gate().head}\n"
    export.write_bytes(export.read_bytes().replace(b"64000", b"1999"))
    assert b"InvalidSignature" in subprocess.run(command, capture_output=True, check=False).stderr
