"""`okayed demo`: serve the demo shop from a data folder of its own."""

import os
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.utils.module_loading import import_string

from approvals.models import User
from okayed import serving
from okayed.demo import launch
from okayed.demo.standin import server as standin
from okayed.management.commands.serve import port_number

HOST = "127.0.0.1"


class Command(BaseCommand):
    help = "Serve a demo shop with refunds waiting for your approval. It starts afresh each time."
    requires_system_checks = ()  # `prepare` runs them.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=port_number, default=8000, help="the port (default: %(default)s)")
        parser.add_argument("--keep", action="store_true", help="carry on from where the last demo stopped")

    def handle(self, *, port: int, keep: bool, **_: Any) -> None:
        if not settings.OKAYED_DEMO:
            raise CommandError("Start the demo as `okayed demo`, which keeps it apart from your own data.")
        database = Path(settings.DATABASES["default"]["NAME"])
        with launch.sole_use(database):
            if not keep:
                launch.erase(database)
            serving.prepare()
            if not User.objects.exists():
                # By name, because the shop's models exist only in the demo, and `okayed help` loads this file.
                import_string("okayed.demo.seed.seed")()
            with nullcontext() if os.environ.get("ANTHROPIC_API_KEY") else standin.standing_in():
                serving.serve(host=HOST, port=port, on_ready=lambda: self._welcome(f"http://{HOST}:{port}"))

    def _welcome(self, url: str) -> None:
        model = "a rule-based stand-in (set ANTHROPIC_API_KEY to talk to Claude)" if standin.in_use() else "Claude"
        self.stdout.write(
            f"\nThe Okayed demo is at {url}/\n\n"
            "  Sign in    with one click, as sam (reviewer), priya (finance), omar (auditor) or alex (admin)\n"
            f"  Customer   {url}/shop/\n"
            f"  Model      {model}\n"
            f"  Data       {settings.OKAYED_HOME}\n\n"
            "Press Ctrl+C to stop."
        )
        self.stdout.flush()
