"""`okayed audit`. Verifying and exporting never write, so they also work on a restored copy."""

import io
import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import DatabaseError, connection

from approvals.audit import jsonl, offline, spreadsheet
from approvals.audit.entries import Head
from approvals.audit.findings import Tampered, Unreadable, failure
from approvals.audit.verifier import Verifier, report
from approvals.management import erasing, rotating
from approvals.management.base import GateCommand, reach_database
from approvals.models import Event
from approvals.queries.events import public_keys, read_log
from approvals.queries.gate import signer
from approvals.queries.history import Filters, matching
from approvals.queries.reconciliation import reconcile
from approvals.queries.records import stream_steps
from approvals.queries.snapshot import snapshot
from approvals.queries.verification import checkpoint_text


class Command(GateCommand):
    help = "Verify or export the audit log, erase a customer, or change the signing key."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        verify = actions.add_parser("verify", help="Check the log. Exit 0 if intact, 1 if tampered or unreadable.")
        offline.add_verify_arguments(verify)
        export = actions.add_parser("export", help="Write the log to stdout.")
        export.add_argument(
            "--format",
            choices=("jsonl", "csv"),
            default="jsonl",
            help="jsonl (the default): every event, verifiable. csv: one row for each request.",
        )
        actions.add_parser("checkpoint", help="Print a signed line that says where the log ends now.")
        actions.add_parser("public-key", help="Print the key that verifies the log, after any that it replaced.")
        actions.add_parser("rotate-key", help="Change the signing key. Stop the server and the workers first.")
        erasing.add_arguments(actions.add_parser("erase", help="Remove one customer's content, for good."))

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        match action:
            case "verify":
                self._verify(options["file"], options["public_key"], options["checkpoint"])
            case "export":
                self._export(options["format"])
            case "checkpoint":
                _require_log()
                self.stdout.write(checkpoint_text(actor=self.actor))
            case "public-key":
                self.stdout.write("\n".join(_own_keys()))
            case "rotate-key":
                rotating.run(self)
            case "erase":
                erasing.run(self, options)

    def _export(self, file_format: str) -> None:
        _require_log()
        if isinstance(sys.stdout, io.TextIOWrapper):
            # The same bytes in every locale and on every system.
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        if file_format == "csv":
            lines = spreadsheet.lines(stream_steps(matching(actor=self.actor, filters=Filters())))
        else:
            lines = jsonl.lines(*read_log(actor=self.actor))
        for line in lines:
            self.stdout.write(line, ending="")

    def _verify(self, file: Path | None, key_file: Path | None, checkpoint_files: list[Path]) -> None:
        try:
            held = offline.read_checkpoints(checkpoint_files)
            keys = offline.read_public_keys(key_file) if key_file else _own_keys()
            head = offline.verify_file(file, *keys, held=held) if file else self._verify_database(Verifier(keys, held))
        except (Tampered, Unreadable) as error:
            raise CommandError(failure(error)) from None
        self.stdout.write(report(head, held))

    def _verify_database(self, verifier: Verifier) -> Head:
        _require_log()
        try:
            with snapshot():
                head, entries = read_log(actor=self.actor)
                with offline.progress_bar("Verifying", head.seq) as bar:
                    for entry in entries:
                        verifier.check(entry)
                        bar.update()
                verifier.check_end(head)
                with offline.progress_bar("Reconciling", head.seq) as bar:
                    reconcile(actor=self.actor, through=head.seq, advance=bar.update)
        except (DatabaseError, ValueError) as error:
            raise Unreadable(f"The database cannot be read, after {verifier.head.seq} good events: {error}") from error
        return head


def _own_keys() -> list[str]:
    return public_keys() if _has_log() else [signer().public_key]


def _has_log() -> bool:
    reach_database()
    return Event._meta.db_table in connection.introspection.table_names()


def _require_log() -> None:
    if not _has_log():
        raise CommandError("This database has no audit log. Check OKAYED_HOME and DATABASE_URL.")
