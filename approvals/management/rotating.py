"""`okayed audit rotate-key`. The new key is stored before the log names it, so a second run mends a crash."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError

from approvals.actions.rotation import rotate_key
from approvals.audit import chain
from approvals.management.base import GateCommand, open_gate
from approvals.queries.gate import current_gate


def run(command: GateCommand) -> None:
    if os.environ.get("OKAYED_SIGNING_KEY"):
        if not (seed := os.environ.get("OKAYED_NEW_SIGNING_KEY", "").strip()):
            raise CommandError(
                "OKAYED_SIGNING_KEY is set, so the new key is yours to keep. Make one with `openssl rand -hex 32`, "
                "store it, and run this again with it in OKAYED_NEW_SIGNING_KEY."
            )
        _hand_over(command, seed)
        step = "Set OKAYED_SIGNING_KEY to it everywhere, and restart every process."
    else:
        retired = _replace_key_file(command, settings.OKAYED_HOME / "signing.key")
        step = f"Back up signing.key, and restart every process. Earlier backups need {retired.name}."
    command.stdout.write(f"The log now takes only the new key. {step} Give auditors `okayed audit public-key` again.")


def _replace_key_file(command: GateCommand, path: Path) -> Path:
    new = path.with_name(f"{path.name}.new")
    retired = path.with_name(f"{path.name}.retired-{chain.signer(settings.OKAYED_SIGNING_KEY).public_key[:8]}")
    if not new.exists():
        open_gate()
        _write_new_key(new)
    _hand_over(command, new.read_text().strip())
    with suppress(FileExistsError):
        os.link(path, retired)
    new.replace(path)
    return retired


def _write_new_key(path: Path) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_hex(32))
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
    # Its name, too, must be on the disk before the database commits to it.
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _hand_over(command: GateCommand, seed: str) -> None:
    new = chain.signer(seed)
    try:
        open_gate()
    except chain.WrongKey:
        # An earlier run got as far as the database if the new key opens it. If not, this raises too.
        new.unseal(current_gate().sealed_secret)
    else:
        rotate_key(actor=command.actor, new=new)
