"""Background threads that last as long as the process."""

import asyncio
import logging
import threading
from collections.abc import Callable

from django.db import connections

logger = logging.getLogger(__name__)

_loops: dict[str, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def background_loop(name: str) -> asyncio.AbstractEventLoop:
    with _starting:
        if name not in _loops:
            _loops[name] = asyncio.new_event_loop()
            threading.Thread(target=_loops[name].run_forever, name=name, daemon=True).start()
        return _loops[name]


def repeat(job: Callable[[], None], *, seconds: float, until: threading.Event) -> None:
    """Run `job` now and then again and again, whatever it raises."""

    def work() -> None:
        while True:
            try:
                job()
            except Exception:
                logger.exception("%s failed, and will be tried again", job.__name__)
            finally:
                connections.close_all()
            if until.wait(seconds):
                return

    threading.Thread(target=work, name=job.__name__, daemon=True).start()
