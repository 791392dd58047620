"""Database triggers that keep the audit log append-only. Erasing an event's content is the one change allowed."""

from django.db.backends.base.base import BaseDatabaseWrapper

_KEPT = ("seq", "name", "time", "actor", "tool", "request_id", "run_id", "customer_key", "body", "signature")
_NOT_ERASURE = " OR ".join(
    ["NEW.content <> ''", "NEW.salt <> ''", *(f"NEW.{column} {{differs}} OLD.{column}" for column in _KEPT)]
)
_REFUSAL = "The audit log is append-only."

_INSTALL = {
    "sqlite": [
        f"""CREATE TRIGGER IF NOT EXISTS audit_no_update BEFORE UPDATE ON approvals_event
            WHEN {_NOT_ERASURE.format(differs="IS NOT")} BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END""",
        f"""CREATE TRIGGER IF NOT EXISTS audit_no_delete BEFORE DELETE ON approvals_event
            BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END""",
    ],
    "postgresql": [
        f"""CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN RAISE EXCEPTION '{_REFUSAL}' USING ERRCODE = 'integrity_constraint_violation'; END $$""",
        f"""CREATE OR REPLACE TRIGGER audit_no_update BEFORE UPDATE ON approvals_event FOR EACH ROW
            WHEN ({_NOT_ERASURE.format(differs="IS DISTINCT FROM")}) EXECUTE FUNCTION audit_refuse()""",
        """CREATE OR REPLACE TRIGGER audit_no_delete BEFORE DELETE OR TRUNCATE ON approvals_event
            FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()""",
    ],
}
_DROP = {
    "sqlite": ["DROP TRIGGER IF EXISTS audit_no_update", "DROP TRIGGER IF EXISTS audit_no_delete"],
    "postgresql": ["DROP FUNCTION IF EXISTS audit_refuse CASCADE"],
}


def install(connection: BaseDatabaseWrapper) -> None:
    _execute(connection, _INSTALL)


def drop(connection: BaseDatabaseWrapper) -> None:
    _execute(connection, _DROP)


def _execute(connection: BaseDatabaseWrapper, statements: dict[str, list[str]]) -> None:
    with connection.cursor() as cursor:
        for statement in statements[connection.vendor]:
            cursor.execute(statement)
