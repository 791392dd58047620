"""Verifies an exported file. Imports no Django, so that an auditor needs no data folder and no database."""

import sys
from argparse import ArgumentError, ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from approvals.audit import jsonl
from approvals.audit.entries import Head
from approvals.audit.verifier import Tampered, Unreadable, Verifier, report


def add_verify_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="A JSON Lines export. Default: the database."
    )
    parser.add_argument(
        "--public-key", type=Path, metavar="FILE", help="From `audit public-key`. Default: this installation's key."
    )


def read_public_key(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(1024).strip()
    except OSError as error:
        raise Unreadable(f"Cannot read the public key in {path}: {error.strerror}.") from None


def verify_file(path: Path, public_key: str) -> Head:
    verifier = Verifier(public_key)
    try:
        with path.open("rb") as file:
            jsonl.verify(file, verifier)
    except OSError as error:
        raise Unreadable(f"Cannot read {path}: {error.strerror}.") from None
    return verifier.head


def failure(error: Tampered | Unreadable) -> str:
    return f"{'Tampered' if isinstance(error, Tampered) else 'Not verified'}: {error}"


def run(arguments: Sequence[str]) -> bool:
    """Does `audit verify FILE --public-key FILE`, exiting if it fails. False for any other arguments of `audit`."""
    parser = ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("action", nargs="?")
    add_verify_arguments(parser)
    try:
        options, others = parser.parse_known_intermixed_args(arguments)
    except ArgumentError:
        return False
    if others or options.action != "verify" or not (options.file and options.public_key):
        return False
    try:
        sys.stdout.write(f"{report(verify_file(options.file, read_public_key(options.public_key)))}\n")
    except (Tampered, Unreadable) as error:
        sys.exit(failure(error))
    return True
