"""`okayed serve`."""

from argparse import ArgumentTypeError
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from approvals.management.base import GateCommand
from approvals.models import User
from okayed import serving

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def port_number(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65_535):
        raise ArgumentTypeError(f"a port is a number from 1 to 65535, not {text!r}")
    return int(text)


class Command(GateCommand):
    help = "Serve the pages, the API and the live updates. Without REDIS_URL, also migrate and do the agents' work."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", default=8000, type=port_number, help="the port (default: %(default)s)")

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        serving.prepare()
        serving.serve(host=host, port=port, on_ready=lambda: self.announce(host, port))

    def announce(self, host: str, port: int) -> None:
        address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        public = f", for {settings.OKAYED_URL}" if settings.OKAYED_URL else ""
        self.stdout.write(f"Okayed is listening on {address}{public}")
        self.stdout.write(f"Data folder: {settings.OKAYED_HOME}")
        if settings.REDIS_URL:
            self.stdout.write("Runs and deadlines need at least one `okayed worker`.")
        if not User.objects.exists():
            self.stdout.write("Nobody can sign in yet. Add someone: okayed adduser NAME --role admin --role reviewer")
        if host not in LOOPBACK and not settings.OKAYED_URL:
            self.stderr.write(
                "Only requests for localhost are answered. Set OKAYED_URL to the address that people will use, "
                "such as https://approvals.example.com."
            )
        self.stdout.flush()
