"""`okayed changepassword`. It takes the place of Django's, which would leave nothing in the audit log."""

from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from approvals.actions.invitations import make_link
from approvals.management.base import GateCommand, open_gate
from approvals.pages.people.views import link_path
from approvals.queries.people import person_named


class Command(GateCommand):
    help = "Print a one-time link at which a person sets a new password. Making it and using it are both logged."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the name that the person signs in with")

    def handle(self, *, name: str, **options: Any) -> None:
        open_gate()
        _, token = make_link(actor=self.actor, user_id=person_named(actor=self.actor, name=name).pk)
        self.stdout.write((settings.OKAYED_URL or "http://127.0.0.1:8000") + link_path(token))
