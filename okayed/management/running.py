"""Runs one command, and turns bad input into one line and a non-zero exit."""

import os
import sys
from difflib import get_close_matches
from typing import NoReturn

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, get_commands, load_command_class
from django.core.management.base import SystemCheckError, handle_default_options
from django.db import OperationalError, connections

from approvals.audit.chain import WrongKey
from approvals.errors import Refused
from okayed import scratch
from okayed.demo.launch import prepare_environment


def run(name: str, arguments: list[str]) -> None:
    try:
        _execute(name, arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (CommandError, ImproperlyConfigured, OperationalError, OSError, Refused, WrongKey) as error:
        if "--traceback" in arguments:
            raise
        _fail(error)


def _execute(name: str, arguments: list[str]) -> None:
    if name == "demo":
        prepare_environment()
    elif name == "eval":
        scratch.load_settings()
    django.setup()
    commands = get_commands()
    if name not in commands:
        guess = "".join(f"Did you mean {match}? " for match in get_close_matches(name, commands, n=1))
        raise CommandError(f"There is no command named {name!r}. {guess}See `okayed --help`.")
    command = load_command_class(commands[name], name)
    try:
        options = command.create_parser("okayed", name).parse_args(arguments)
    except CommandError as error:
        cause = str(error).removeprefix("Error: ").rstrip(".")
        raise CommandError(f"{cause}. See `okayed {name} --help`.", returncode=2) from None
    handle_default_options(options)
    named = vars(options)
    try:
        command.execute(*named.pop("args", ()), **named)
    finally:
        connections.close_all()


def _fail(error: Exception) -> NoReturn:
    if isinstance(error, SystemCheckError):
        report = str(error).rstrip()
    else:
        source = "The database failed: " if isinstance(error, OperationalError) else ""
        report = f"okayed: {source}{' '.join(str(error).split())}"
    sys.stderr.write(f"{report}\n")
    sys.exit(error.returncode if isinstance(error, CommandError) else 1)
