"""Verifies an exported file. Imports no Django, so that an auditor needs no data folder and no database."""

import codecs
import io
import re
import sys
from argparse import ArgumentError, ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn, TextIO

from tqdm import tqdm

from approvals.audit import checkpoints, jsonl
from approvals.audit.checkpoints import Checkpoint
from approvals.audit.entries import Head
from approvals.audit.findings import Tampered, Unreadable, failure
from approvals.audit.verifier import Verifier, report

_KEY_FILE_CHARS = 2**16


def add_verify_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="A JSON Lines export. Default: the database."
    )
    parser.add_argument(
        "--public-key", type=Path, metavar="FILE", help="From `audit public-key`. Default: this installation's key."
    )
    parser.add_argument(
        "--checkpoint",
        type=Path,
        metavar="FILE",
        action="append",
        default=[],
        help="Checkpoints that the log must hold: from `audit checkpoint`, or lines of the process log. Repeats.",
    )


def read_public_keys(path: Path) -> list[str]:
    with _text(path, "the public key") as file:
        keys = file.read(_KEY_FILE_CHARS).lower().split()
    if not keys or not all(re.fullmatch("[0-9a-f]{64}", key) for key in keys):
        raise Unreadable("A public key is 64 hex digits, as `okayed audit public-key` prints it.")
    return keys


def read_checkpoints(paths: Sequence[Path]) -> list[Checkpoint]:
    found: set[Checkpoint] = set()
    for path in paths:
        with _text(path, "the checkpoints") as file:
            try:
                held = set(checkpoints.find(iter(lambda: file.readline(jsonl.LINE_BYTES), "")))
            except ValueError as error:
                raise Unreadable(f"In {path}, {error}.") from None
        if not held:
            raise Unreadable(f"{path} holds no checkpoint. One begins with “{checkpoints.MARK}”.")
        found |= held
    return list(found)


def progress_bar(label: str, total: int, unit: str = " events") -> "tqdm[NoReturn]":
    """On stderr, and only if that is a terminal."""
    return tqdm(desc=label, total=total, unit=unit, unit_scale=True, leave=False, disable=None)


def verify_file(path: Path, *keys: str, held: Sequence[Checkpoint] = ()) -> Head:
    verifier = Verifier(keys, held)
    try:
        with path.open("rb") as file, progress_bar("Verifying", path.stat().st_size, "B") as bar:
            jsonl.verify(file, verifier, advance=bar.update)
    except OSError as error:
        raise Unreadable(f"Cannot read {path}: {error.strerror}.") from None
    return verifier.head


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
        held = read_checkpoints(options.checkpoint)
        head = verify_file(options.file, *read_public_keys(options.public_key), held=held)
    except (Tampered, Unreadable) as error:
        sys.exit(failure(error))
    sys.stdout.write(f"{report(head, held)}\n")
    return True


@contextmanager
def _text(path: Path, what: str) -> Iterator[TextIO]:
    try:
        with path.open("rb") as file:
            # Windows PowerShell's `>` writes UTF-16.
            wide = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            with io.TextIOWrapper(file, encoding="utf-16" if wide else "utf-8-sig", errors="replace") as text:
                yield text
    except OSError as error:
        raise Unreadable(f"Cannot read {what} in {path}: {error.strerror}.") from None
