"""The month that the demo opens on, played through the real actions with the clock set back."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from unittest.mock import patch

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.utils import timezone

from okayed.demo.seed import month, office, today
from okayed.demo.seed.replay import replay
from okayed.demo.standin.server import standing_in


def seed() -> None:
    """Call before the server starts, so that nothing else moves the runs or reads the clock. It calls no real model."""
    now = timezone.now()
    opening = now.replace(hour=8, minute=40) - timedelta(days=month.DAYS + 1)
    with _without_waiting_for_the_disk(), standing_in():
        replay([office.administer(opening), *month.stories(now), *today.stories(now)])


@contextmanager
def _without_waiting_for_the_disk() -> Iterator[None]:
    """Nothing is at stake yet. One connection stays open, because closing the last one rewrites the database."""
    options = connection.settings_dict["OPTIONS"]
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as idle:
        idle.introspection.table_names()
        with patch.dict(options, init_command=f"{options['init_command']}; PRAGMA synchronous=OFF"):
            connections.close_all()
            yield
            connections.close_all()
