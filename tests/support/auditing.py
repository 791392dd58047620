"""What the tests of the audit log share."""

import io

from django.core.management import call_command
from django.db import connection

from approvals.audit import chain
from approvals.queries import events, reconciliation, records

EVENTS = "approvals_event"
OTHER_SEED = "11" * 32
OTHER_KEY = chain.Signer(OTHER_SEED)


def audit(*arguments):
    out = io.StringIO(newline="")
    call_command("audit", *map(str, arguments), stdout=out)
    return out.getvalue()


def save(path, *arguments):
    path.write_text(audit(*arguments), encoding="utf-8")
    return path


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)


def short_log(gate, monkeypatch):
    """Five events, read in tiny batches: a person, an approved request, and a declined one."""
    monkeypatch.setattr(events, "BATCH", 2)
    monkeypatch.setattr(records, "BATCH", 1)
    monkeypatch.setattr(reconciliation, "WINDOW", 2)
    gate.user("sam")
    gate.decide(gate.submit(64000, "ORD-1", customer="李雷"), reason="Photo\u2028checked", work=False)
    gate.decide(gate.submit(-500, "ORD-2"), "decline", note="Suspect fraud", work=False)
    return gate
