"""The data folder and the secrets generated into it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    folder = Path(os.environ.get("OKAYED_HOME") or user_data_path("okayed")).expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def private_file(path: Path) -> Path:
    """Create the file first, so that SQLite and its journals inherit private permissions."""
    if not path.exists():
        path.touch(mode=0o600)
    return path


def secret(path: Path) -> str:
    if not path.exists():
        # Linking a finished file lets processes that start together agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_hex(32))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
