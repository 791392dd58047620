"""A job for each command of the CLI, and for each of its subcommands."""

import io
import os
from argparse import _SubParsersAction
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from unittest.mock import patch

from django.core.management import call_command, get_commands, load_command_class
from django.db import connection, connections

from approvals.models import Heartbeat
from benchmarks.filling import FREQUENT_CUSTOMER
from benchmarks.wide import starting
from benchmarks.wide.timing import Job
from okayed.cli import COMMANDS
from tests.support.gate import PASSWORD
from tests.support.services import Postgres, wait_until

# Called in this process, so that start-up does not hide their growth, and then undone.
UNDONE = {
    "adduser": "newcomer --role=reviewer",
    "changepassword": "sam",
    "addkey": "another --scope=agent",
    "resettotp": "admin",
    "policy import": "{folder}/stricter.toml",
}
READING = {"check": "", "migrate": "", "policy export": "", "policy simulate": "{folder}/stricter.toml"}
READING |= {"audit checkpoint": "", "audit public-key": ""}
READ_ALL = ("audit verify", "audit export --format=jsonl", "audit export --format=csv")
# Timed once, after the rest, because they change the installation for good.
LAST = ("serve", "worker", "audit erase", "audit rotate-key", "movedb")


def jobs(stack):
    timed = {*UNDONE, *READING, *LAST, *starting.COMMANDS, *(line.partition(" --")[0] for line in READ_ALL)}
    if missing := set(_commands()) - timed:
        raise SystemExit(f"Add each of {sorted(missing)} to benchmarks/wide/commands.py.")
    call_command("policy", "export", stdout=(policy := io.StringIO()))
    (stack.folder / "stricter.toml").write_text(policy.getvalue().replace("200", "150"))
    for name, arguments in (UNDONE | READING).items():
        words = [word.format(folder=stack.folder) for word in f"{name} {arguments}".split()]
        yield Job(f"okayed {name}", partial(_call, *words), undo=name in UNDONE, proportional=name == "policy simulate")
    for line in READ_ALL:
        yield Job(f"okayed {line}", partial(_call, *line.split()), reads_all=True)


def last_jobs(stack):
    on_sqlite = connection.vendor == "sqlite"
    process = partial(Job, in_process=False)
    yield process("okayed serve, until it is healthy", partial(_serve, stack))
    if not on_sqlite:
        yield process("okayed worker, until its first heartbeat", partial(_work, stack))
    # On SQLite an erasure rewrites the file, so that no copy of the content stays in it.
    erase = partial(_call, "audit", "erase", f"--customer={FREQUENT_CUSTOMER}")
    yield process("okayed audit erase", erase, proportional=on_sqlite)
    yield process("okayed audit rotate-key", partial(stack.run, "audit", "rotate-key"))
    if on_sqlite:
        yield process("okayed movedb, with PostgreSQL's start", partial(_move, stack), reads_all=True)


def _commands():
    for name in COMMANDS:
        parser = load_command_class(get_commands()[name], name).create_parser("okayed", name)
        subcommands = [
            sub for action in parser._actions if isinstance(action, _SubParsersAction) for sub in action.choices
        ]
        yield from [f"{name} {subcommand}" for subcommand in subcommands] or [name]


def _call(*arguments):
    with (
        open(os.devnull, "w") as nowhere,  # noqa: PTH123
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
        patch.dict(os.environ, OKAYED_PASSWORD=PASSWORD),
    ):
        call_command(*arguments)


def _serve(stack):
    stack.start_server()
    stack.kill_all()


def _work(stack):
    Heartbeat.objects.all().delete()
    stack.spawn("worker")
    wait_until(Heartbeat.objects.exists, what="a worker", timeout=60)
    stack.kill_all()


def _move(stack):
    connections.close_all()
    with Postgres(settings="") as server:
        stack.run("movedb", env={"DATABASE_URL": server.url("postgres")})
