"""Time jobs and count their queries."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple
from unittest.mock import patch

from django.db import transaction
from django.db.backends.utils import CursorWrapper

LONG_MS = 1000
"""A job that takes this long is not sampled again."""


class Job(NamedTuple):
    name: str
    run: Callable[[], object]
    undo: bool = False
    """Roll it back, so that every sample meets the same data."""
    proportional: bool = False
    """It answers for every row of the log, or of a period, so its work grows with them by nature."""
    reads_all: bool = False
    """It handles every event, which is too slow to repeat."""
    in_process: bool = True


class Timing(NamedTuple):
    ms: float
    queries: int | None
    log_size: int | None = None


def best_of(samples, jobs, *, events=None):
    """Round after round, so that a busy moment on the machine spoils at most one sample of each job."""
    best = {}
    for _ in range(samples):
        for job in jobs:
            if (known := best.get(job.name)) is None or (job.in_process and not job.reads_all and known.ms < LONG_MS):
                timing = _once(job)._replace(log_size=events if job.proportional or job.reads_all else None)
                best[job.name] = timing if known is None or timing.ms < known.ms else known
    return best


def _once(job):
    queries, execute = [], CursorWrapper._execute

    def counted(cursor, sql, *rest):
        queries.append(sql)
        return execute(cursor, sql, *rest)

    with transaction.atomic() if job.undo else nullcontext():
        # Django's own counter sees one connection, and async views use other threads'.
        with patch.object(CursorWrapper, "_execute", counted):
            began = time.perf_counter()
            job.run()
            ms = 1000 * (time.perf_counter() - began)
        if job.undo:
            transaction.set_rollback(True)
    return Timing(ms, len(queries) if job.in_process else None)
