"""Hand a run to a worker: Celery's, or this process's own."""

import logging
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

from django.conf import settings

from agent.loop import advance
from agent.tasks import advance_run

logger = logging.getLogger(__name__)

_pool: ThreadPoolExecutor | None = None


def work_in(pool: ThreadPoolExecutor | None) -> None:
    """A process that works names its pool here. Any other sends work through Redis, or leaves it to be swept."""
    global _pool  # noqa: PLW0603
    _pool = pool


def dispatch(run_id: UUID) -> None:
    try:
        if _pool:
            _pool.submit(advance, run_id)
        elif settings.REDIS_URL:
            advance_run.apply_async((str(run_id),), retry=False)
    except Exception as error:
        logger.warning("Run %s was not handed to a worker, and is left for the sweeper: %r", run_id, error)
