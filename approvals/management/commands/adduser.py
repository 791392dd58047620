"""`okayed adduser`."""

import os
import sys
from getpass import getpass
from typing import Any

from django.core.management import CommandError, CommandParser

from approvals.actions.people import add_user
from approvals.actors import PERSON_ROLES
from approvals.management.base import GateCommand, open_gate


class Command(GateCommand):
    help = "Add a person who can sign in. The password comes from OKAYED_PASSWORD, or from a prompt."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the name to sign in with")
        parser.add_argument(
            "--role",
            action="append",
            required=True,
            choices=[role.value for role in PERSON_ROLES],
            help="a reviewer decides, an auditor reads the history, an admin sets the policy; may repeat",
        )
        parser.add_argument("--group", action="append", default=[], help="a group that rules can name; may repeat")
        parser.add_argument("--email", default="", help="the person's email address")

    def handle(self, *, name: str, role: list[str], group: list[str], email: str, **options: Any) -> None:
        open_gate()
        password = os.environ.get("OKAYED_PASSWORD") or _ask_password()
        user = add_user(actor=self.actor, username=name, password=password, roles=role, groups=group, email=email)
        groups = f", in {', '.join(user.groups)}" if user.groups else ""
        self.stdout.write(f"Added {user.username} as {' and '.join(user.roles)}{groups}.")


def _ask_password() -> str:
    if not sys.stdin.isatty():
        raise CommandError("There is no terminal to ask for a password on. Set OKAYED_PASSWORD.")
    try:
        password, again = getpass("Password: "), getpass("Password again: ")
    except EOFError:
        raise CommandError("No password was given. Nobody was added.") from None
    if password != again:
        raise CommandError("The two passwords differ. Nobody was added.")
    return password
