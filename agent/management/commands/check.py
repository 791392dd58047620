"""Django's check, with advice on tools. Every other command would repeat that advice if it were always registered."""

from typing import Any

from django.core import checks
from django.core.management.commands import check

from agent.checks import check_tools


class Command(check.Command):
    help = "Check the settings and the agents, and warn of tools that a model will misuse."

    def handle(self, *app_labels: Any, **options: Any) -> None:
        checks.register(check_tools)
        super().handle(*app_labels, **options)
