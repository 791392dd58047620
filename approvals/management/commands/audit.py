"""`okayed audit`: export and verify the audit log. It never writes, so it also works on a restored copy."""

import io
import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import DatabaseError, connection

from approvals.audit import jsonl, offline, spreadsheet
from approvals.audit.entries import Head
from approvals.audit.verifier import Tampered, Unreadable, Verifier, report
from approvals.management.base import GateCommand, reach_database
from approvals.models import Event
from approvals.queries.events import read_log
from approvals.queries.gate import signer
from approvals.queries.history import Filters, matching
from approvals.queries.records import stream_steps


class Command(GateCommand):
    help = "Verify or export the audit log."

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
        actions.add_parser("public-key", help="Print the key that verifies the log.")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "verify":
            self._verify(options["file"], options["public_key"])
        elif action == "export":
            self._export(options["format"])
        else:
            self.stdout.write(signer().public_key)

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

    def _verify(self, file: Path | None, key_file: Path | None) -> None:
        try:
            public_key = offline.read_public_key(key_file) if key_file else signer().public_key
            head = offline.verify_file(file, public_key) if file else self._verify_database(public_key)
        except (Tampered, Unreadable) as error:
            raise CommandError(offline.failure(error)) from None
        self.stdout.write(report(head))

    def _verify_database(self, public_key: str) -> Head:
        verifier = Verifier(public_key)
        _require_log()
        try:
            head, entries = read_log(actor=self.actor)
            verifier.check_all(entries)
        except (DatabaseError, ValueError) as error:
            raise Unreadable(f"The database cannot be read beyond event {verifier.head.seq}: {error}") from error
        verifier.check_end(head)
        return verifier.head


def _require_log() -> None:
    reach_database()
    if Event._meta.db_table not in connection.introspection.table_names():
        raise CommandError("This database has no audit log. Check OKAYED_HOME and DATABASE_URL.")
