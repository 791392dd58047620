"""Keeps one slow model or tool from taking every worker thread in the process."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from agent import limits
from agent.loop.admission import is_new
from agent.models import Run

_inside: Counter[tuple[str, str]] = Counter()
_counting = threading.Lock()


@contextmanager
def room_for(run: Run) -> Iterator[bool]:
    """Whether the run's next step may take a thread: its model's, or its tools'."""
    if run.calls:
        unanswered = [call for call in run.calls if "result" not in call]
        next_up = [call for call in unanswered if is_new(call)] or unanswered[:1]
        lanes, share = {("tool", call["tool"]) for call in next_up}, limits.TOOL_SHARE
    else:
        lanes, share = {("model", run.setup.model)}, limits.MODEL_SHARE
    width = max(1, round(settings.OKAYED_WORKER_THREADS * share))
    with _counting:
        admitted = all(_inside[lane] < width for lane in lanes)
        taken = lanes if admitted else set()
        _inside.update(taken)
    try:
        yield admitted
    finally:
        with _counting:
            for lane in taken:
                _inside[lane] -= 1
                if not _inside[lane]:
                    del _inside[lane]  # A model can invent any number of tool names.
