"""Counts model calls in memory, so that a call costs no statement. The heartbeat adds them to the shared totals."""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable

from agent.providers.base import ModelBusy, Reply
from approvals.actions.monitoring import add_counts

PREFIX = "model:"
BUCKETS = (0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, math.inf)
"""Upper bounds, in seconds."""

_unsaved: defaultdict[str, Counter[str]] = defaultdict(Counter)
_lock = threading.Lock()


def measured(model: str, ask: Callable[[], Reply]) -> Reply:
    began, counts = time.monotonic(), Counter[str]()
    try:
        reply = ask()
    except Exception as error:
        counts["busy" if isinstance(error, ModelBusy) else "error"] = 1
        raise
    else:
        counts.update(ok=1, input=reply.input_tokens, cached=reply.cached_tokens, output=reply.output_tokens)
        return reply
    finally:
        seconds = time.monotonic() - began
        counts.update(bucket(bound) for bound in BUCKETS if seconds <= bound)
        counts["microseconds"] = round(seconds * 1e6)
        _keep(model, counts)


def bucket(bound: float) -> str:
    return f"within {bound}"


def save() -> None:
    with _lock:
        models = list(_unsaved)
    for model in models:
        with _lock:
            counts = _unsaved.pop(model, Counter())
        try:
            add_counts(name=PREFIX + model, counts=counts)
        except Exception:
            _keep(model, counts)
            raise


def _keep(model: str, counts: Counter[str]) -> None:
    with _lock:
        _unsaved[model].update(counts)
