"""An installation moves from SQLite to PostgreSQL whole, or not at all."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.support.model_server import call, say
from tests.support.services import program

pytestmark = pytest.mark.timeout(400)

SINGLE_SIGN_ON = {
    "OKAYED_OIDC_URL": "https://sso.invalid",
    "OKAYED_OIDC_CLIENT_ID": "okayed",
    "OKAYED_OIDC_CLIENT_SECRET": "not-a-secret",
}
SIGN_IN_ROWS = """
    INSERT INTO mfa_authenticator (user_id, type, data, created_at) VALUES (1, 'totp', '{"secret": "s"}', '2026-01-02');
    INSERT INTO socialaccount_socialaccount (user_id, provider, uid, extra_data, last_login, date_joined)
    VALUES (1, 'sso', 'ann-1', '{}', '2026-01-02', '2026-01-02');
"""


def edit(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def select(url, query):
    with psycopg.connect(url) as database:
        return database.execute(query).fetchall()


def test_a_waiting_run_is_moved_backed_up_restored_and_approved(embedded_stack, model, postgres, postgres_url):
    stack, target = embedded_stack, {"DATABASE_URL": postgres_url}
    old = stack.home / "okayed.sqlite3"

    def refusal(**env):
        done = stack.run("movedb", check=False, env=target | env)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        return done.stderr

    model.script(call("refund_order", order_id="A", amount_cents=4990), say("Refunded."))
    stack.agents, stack.env = Path(__file__).parent / "support/shop.py", SINGLE_SIGN_ON
    stack.add_user("ann")
    ann, shop = stack.api(stack.add_key("ann", "review")), stack.api(stack.add_key("shop", "agent"))
    stack.start()
    run = f"/runs/{shop.write('/runs', agent='support', message='Refund order A, €49.90')['id']}"
    shop.wait_for(run, "waiting")
    assert "is in use" in refusal()

    stack.kill_all()
    edit(old, SIGN_IN_ROWS)
    assert "socialaccount_socialaccount would be left behind" in refusal(**dict.fromkeys(SINGLE_SIGN_ON, ""))
    edit(old, "UPDATE approvals_request SET amount_minor = amount_minor + 1")
    assert "Nothing was moved" in refusal()
    assert select(postgres_url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []
    edit(old, "UPDATE approvals_request SET amount_minor = amount_minor - 1")

    stack.run("movedb", env=target)

    assert not old.exists()
    assert select(postgres_url, "SELECT data, created_at::date < '2026-01-04' FROM mfa_authenticator") == [
        ({"secret": "s"}, True)
    ]
    assert select(postgres_url, "SELECT uid FROM socialaccount_socialaccount") == [("ann-1",)]
    next(stack.home.glob("*.moved-*")).rename(old)
    assert "is not empty" in refusal()

    with postgres.fresh() as stack.database_url:
        dump = stack.folder / "okayed.dump"
        subprocess.run([program("pg_dump"), "--format=custom", f"--file={dump}", postgres_url], check=True)
        subprocess.run([program("pg_restore"), f"--dbname={stack.database_url}", dump], check=True)
        stack.add_key("needs-a-new-id", "agent")
        stack.start()
        (request,) = ann.read("/requests", status="pending")["items"]
        ann.decide(request, "approve")

        assert shop.wait_for(run, "idle")["reply"] == "Refunded."
        assert [result["content"] for result in model.results()] == ['{"refunded":4990}']
        stack.run("audit", "verify")
        with pytest.raises(psycopg.IntegrityError, match="append-only"):
            select(stack.database_url, "DELETE FROM approvals_event")
