"""Settings for a command that must never reach the installation's database, Redis or data folder."""

import atexit
import os
import shutil
import tempfile

from django.conf import settings

in_use = False


def load_settings() -> None:
    """The environment is put back afterwards, because an agents file may read it for its own ends."""
    global in_use  # noqa: PLW0603
    folder = tempfile.mkdtemp(prefix="okayed-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    theirs = {name: os.environ.pop(name) for name in ("OKAYED_HOME", "DATABASE_URL", "REDIS_URL") if name in os.environ}
    os.environ["OKAYED_HOME"] = folder
    try:
        in_use = settings.DATABASES["default"]["ENGINE"].endswith("sqlite3") and not settings.REDIS_URL
    finally:
        del os.environ["OKAYED_HOME"]
        os.environ.update(theirs)
