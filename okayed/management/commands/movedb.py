"""`okayed movedb`."""

from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import DatabaseError, transaction

from approvals.audit.entries import Head
from approvals.audit.findings import Tampered, Unreadable, failure
from approvals.audit.verifier import Verifier, report
from approvals.management.base import GateCommand, reach_database
from approvals.queries.events import public_keys, read_log
from approvals.queries.gate import Digests, current_gate
from approvals.queries.reconciliation import reconcile
from okayed.moving import source, tables


class Command(GateCommand):
    help = "Move the data folder's SQLite database into the empty PostgreSQL database in DATABASE_URL."

    def handle(self, **options: Any) -> None:
        if not settings.DATABASE_URL:
            raise CommandError("Set DATABASE_URL to the empty PostgreSQL database to move to.")
        reach_database()
        path = settings.OKAYED_HOME / "okayed.sqlite3"
        try:
            with source.sole_use(path) as sqlite, transaction.atomic():
                source.require_known(sqlite)
                tables.create_empty()
                self.stdout.write(f"Copying {path}")
                rows = sum(tables.copy(model, source=sqlite.alias) for model in tables.models())
                tables.finish()
                head = self.verify()
        except DatabaseError as error:
            # Later lines quote the row, which may be personal.
            raise CommandError(f"Nothing was moved: {str(error).splitlines()[0]}") from error
        except (Tampered, Unreadable) as error:
            raise CommandError(f"Nothing was moved. {failure(error)}") from None
        # A server started on the old file could run an approved call a second time.
        kept = path.rename(path.with_name(f"{path.name}.moved-at-event-{head.seq}"))
        self.stdout.write(report(head))
        self.stdout.write(f"Moved {rows:,} rows. Start Okayed with this DATABASE_URL and the same keys.")
        self.stdout.write(f"The old database is now {kept}")

    def verify(self) -> Head:
        Digests(current_gate())
        verifier = Verifier(public_keys())
        head, entries = read_log(actor=self.actor)
        verifier.check_all(entries)
        verifier.check_end(head)
        reconcile(actor=self.actor, through=head.seq, advance=lambda count: None)
        return head
