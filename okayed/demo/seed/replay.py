"""Plays stories side by side in the past, so that their events enter the log in the order of their times."""

import heapq
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from unittest.mock import patch

from django.utils import timezone

Story = Iterator[datetime]
"""Yields the moment at which it goes on."""

TICK = timedelta(milliseconds=23)


class _Clock:
    """Moves a little at each reading, and never back."""

    def __init__(self, start: datetime) -> None:
        self.time = start

    def now(self) -> datetime:
        self.time += TICK
        return self.time


def replay(stories: Sequence[Story]) -> None:
    agenda = sorted((next(story), index) for index, story in enumerate(stories))
    clock = _Clock(agenda[0][0])
    with patch.object(timezone, "now", clock.now):
        while agenda:
            moment, index = heapq.heappop(agenda)
            clock.time = max(clock.time, moment)
            if later := next(stories[index], None):
                heapq.heappush(agenda, (later, index))


def after(**span: float) -> datetime:
    return timezone.now() + timedelta(**span)
