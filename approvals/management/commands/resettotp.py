"""`okayed resettotp`."""

from typing import Any

from django.core.management import CommandParser

from approvals.actions.signins import reset_totp
from approvals.management.base import GateCommand, open_gate


class Command(GateCommand):
    help = "Remove a person's authenticator and recovery codes, and sign them out everywhere."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the name that they sign in with")

    def handle(self, *, name: str, **options: Any) -> None:
        open_gate()
        user = reset_totp(actor=self.actor, username=name)
        self.stdout.write(f"{user.username} is signed out everywhere, and can set up two-step sign-in again.")
