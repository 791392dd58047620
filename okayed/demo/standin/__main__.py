"""Run the stand-in as a process of its own, for `serve` and `worker`."""

import os
import sys
import threading
from contextlib import suppress

from okayed.demo.standin.server import KEY, standing_in

with standing_in(), suppress(KeyboardInterrupt):
    sys.stdout.write(f"export ANTHROPIC_API_KEY={KEY} ANTHROPIC_BASE_URL={os.environ['ANTHROPIC_BASE_URL']}\n")
    sys.stdout.flush()
    threading.Event().wait()
