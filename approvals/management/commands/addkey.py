"""`okayed addkey`."""

from typing import Any

from django.core.management import CommandParser

from approvals.actions.keys import add_key
from approvals.management.base import GateCommand, open_gate
from approvals.models import Scope


class Command(GateCommand):
    help = "Make an API key and print it. Only its hash is stored, so it cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "name", help="the calling service for the agent and metrics scopes; otherwise the user who holds the key"
        )
        parser.add_argument(
            "--scope",
            required=True,
            choices=[scope.value for scope in Scope],
            help="agent starts runs and requests, review decides, audit reads the log, metrics reads only metrics",
        )

    def handle(self, *, name: str, scope: str, **options: Any) -> None:
        open_gate()
        self.stdout.write(add_key(actor=self.actor, name=name, scope=Scope(scope)))
