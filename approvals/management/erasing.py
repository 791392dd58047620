"""`okayed audit erase`: remove one customer's content, and say what is left."""

from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from django.core.management import CommandError
from django.template.defaultfilters import pluralize

from approvals.actions.erasure import erase_customer, scrub_files
from approvals.errors import Refused
from approvals.management.base import GateCommand, open_gate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--customer", required=True, metavar="ID", help="The whole ID. Letter case does not matter.")


def run(command: GateCommand, options: Mapping[str, Any]) -> None:
    open_gate()
    try:
        done = erase_customer(actor=command.actor, customer=options["customer"])
    except Refused as refusal:
        raise CommandError(str(refusal)) from None

    say = command.stdout.write
    if done.runs or done.events:
        runs, requests = _count(done.runs, "run"), _count(done.requests, "request")
        say(f"Erased the content of {runs}, {requests} and {_count(done.events, 'event')}.")
    else:
        say("Nothing that is finished holds content of this customer.")
    if done.open_runs or done.open_requests:
        runs, requests = _count(len(done.open_runs), "run"), _count(len(done.open_requests), "request")
        say(f"Still open, so not erased: {runs} and {requests}.")
        for kind, ids in (("run", done.open_runs), ("request", done.open_requests)):
            for row_id in ids:
                say(f"  {kind} {row_id}")
        say("Have a reviewer settle the requests or stop the runs, then run this command again.")
    if not scrub_files():
        raise CommandError(
            "Erased text may remain in the database's files, which are busy or have no room to be rewritten. "
            "Close other programs that read them, check the disk, and run this command again."
        )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"
