"""No page or spreadsheet quietly shows what was not signed, and an erasure alarms nobody."""

import csv
import html
import re

import pytest
from django.db import connection

from approvals.actions.erasure import erase_customer
from approvals.actions.rotation import rotate_key
from approvals.actions.verification import verify_more
from approvals.audit import chain, spreadsheet, triggers
from approvals.models import Event, Request, VerificationRecord
from approvals.models.rows import rows
from approvals.queries import records
from tests.support.gate import OPERATOR
from tests.test_history import auditor, words  # noqa: F401

SUBMITTED = "WHERE name = 'request.submitted'"
TAMPERINGS = {
    "UPDATE approvals_request SET amount_minor = 1999": "The table says $19.99, but $640.00 was signed",
    "UPDATE approvals_request SET currency = 'ZZZ', amount_minor = -1": "in amount_minor, currency",
    "UPDATE approvals_request SET decided_by = 'kim'": "in decided_by",
    "UPDATE approvals_request SET amount_minor = NULL": "in amount_minor",
    "UPDATE approvals_request SET amount_minor = 1999, why = 'x' || why": "cannot be read there",
    "UPDATE approvals_decision SET answer = 'decline'": "table of decisions",
    "DELETE FROM approvals_decision": "table of decisions",
    "UPDATE approvals_user SET username = 'kim' WHERE username = 'sam'": "a decider’s name",
    "DELETE FROM approvals_event WHERE name = 'request.approved'": "table of requests differs",
    "DELETE FROM approvals_event WHERE request_id IS NOT NULL": "no signed event that submits",
    f"UPDATE approvals_event SET body = replace(body, '64000', '1999') {SUBMITTED}": "does not match its signature",
    "UPDATE approvals_event SET body = '{' WHERE name = 'request.approved'": "does not match its signature",
    f"UPDATE approvals_event SET content = replace(content, '64000', '1999') {SUBMITTED}": "was not signed",
    f"UPDATE approvals_event SET content = '', salt = '' {SUBMITTED}": "has lost its content",
    "UPDATE approvals_event SET actor = 'kim' WHERE name = 'request.approved'": "signed body in “actor”",
}


def spreadsheet_rows():
    return list(csv.DictReader(spreadsheet.lines(records.stream_steps(Request.objects.all()))))


def list_check(client):
    """What the list asks for once its rows are shown."""
    address = re.search(r'id="verdict"[^>]* hx-get="(.*?)"', client.get("/history/").text)[1]
    return words(client.get(html.unescape(address)))


@pytest.fixture
def tamper(gate):
    def execute(sql):
        triggers.drop(connection)
        with connection.cursor() as cursor:
            cursor.execute(sql)
        triggers.install(connection)

    return execute


@pytest.mark.parametrize(("sql", "problem"), TAMPERINGS.items())
def test_tampering_is_loud_on_the_record_the_list_and_the_spreadsheet(gate, auditor, tamper, sql, problem):  # noqa: F811
    path = f"/history/{gate.decide(gate.submit(64000), work=False).id}/"
    assert "Matches its signed events" in words(auditor.get(path))
    assert list_check(auditor) == "Rows match the signed log"
    tamper(sql)

    record, listed, (row,) = words(auditor.get(path)), list_check(auditor), spreadsheet_rows()
    whole = words(auditor.get("/history/?whole=yes"))
    assert "has been tampered with" in record
    assert "Matches its signed events" not in record
    assert all("Differs from the log" in text and "Rows match" not in text for text in (listed, whole))
    assert row["integrity"].startswith("TAMPERED")
    assert row["amount"] in ("640.00", "")
    assert all(problem in text for text in (record, listed, whole, row["integrity"]))
    assert ("Tampered" in words(auditor.get("/history/events/"))) == sql.startswith("UPDATE approvals_event")


@pytest.mark.parametrize(
    ("query", "status", "message"),
    [
        ("", 422, "from 1 to 25 rows"),
        ("row=1&" * 26, 422, "from 1 to 25 rows"),
        ("row=x", 422, "number of an event"),
        ("row={seq}&row=999", 404, "could not be checked"),
    ],
)
def test_the_list_is_not_vouched_for_unless_every_row_was_checked(gate, auditor, query, status, message):  # noqa: F811
    response = auditor.get(f"/history/check/?{query.format(seq=gate.submit().seq)}")
    assert (response.status_code, message in words(response)) == (status, True)


def test_the_spreadsheet_keeps_a_row_that_was_moved_before_the_first_event(gate, tamper):
    gate.submit()
    tamper("UPDATE approvals_request SET seq = -seq")
    assert [row["integrity"].endswith("in seq.") for row in spreadsheet_rows()] == [True]


def test_a_decision_made_while_a_record_is_read_is_no_tampering(gate, monkeypatch):
    request = gate.submit()
    select = rows(Request).select

    def decide_first(**where):
        monkeypatch.setattr(rows(Request), "select", select)
        gate.decide(request, work=False)
        return select(**where)

    monkeypatch.setattr(rows(Request), "select", decide_first)
    trail = records.get_trail(actor=OPERATOR, request_id=request.id)
    assert (trail.latest.status, trail.problems) == ("approved", [])


def test_erased_content_shows_as_erased(gate, auditor):  # noqa: F811
    request = gate.decide(gate.ask(64000), arguments={"amount_cents": 2000}, reason="Only the jug")
    erase_customer(actor=OPERATOR, customer="ada")

    pages = [words(auditor.get(f"/history/{path}")) for path in (f"{request.id}/", "?whole=yes", "events/")]
    for page, expected in zip(pages, ("content was erased", "Erased", "Content erased"), strict=True):
        assert expected in page
        assert not any(word in page.lower() for word in ("tamper", "differs", "ord-1", "jug"))
    (row,) = spreadsheet_rows()
    assert (row["integrity"], row["amount"], row["approved_by"], row["customer"]) == ("erased", "20.00", "sam", "")


def test_a_record_that_spans_a_change_of_key_still_matches(gate, auditor, settings):  # noqa: F811
    request, seed = gate.submit(), "ab" * 32
    rotate_key(actor=OPERATOR, new=chain.signer(seed))
    settings.OKAYED_SIGNING_KEY = seed
    gate.decide(request, work=False)

    assert "Matches its signed events" in words(auditor.get(f"/history/{request.id}/"))
    assert "Tampered" not in words(auditor.get("/history/events/"))


def test_the_banner_is_loud_when_verification_failed(auditor):  # noqa: F811
    assert "has not been verified yet" in words(auditor.get("/history/"))
    VerificationRecord.objects.create(text="{}", signature="forged")
    assert "The log failed verification" in words(auditor.get("/history/"))


def test_the_banner_claims_only_what_the_background_checked(gate, auditor):  # noqa: F811
    gate.submit(64000, "ORD-1")
    verify_more()
    checked = Event.objects.latest("seq").seq
    gate.submit(64000, "ORD-2")

    shown = words(auditor.get("/history/"))

    assert f"New events verified through event {checked} on" in shown
    assert "signature, link and content are checked once" in shown
