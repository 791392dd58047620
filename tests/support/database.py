"""The database of in-process tests: real commits, and empty at the start of each test."""

from contextlib import ExitStack

import environ
import pytest
from django.core.cache import cache
from django.core.management import call_command
from django.db import close_old_connections, connection, connections, transaction

from approvals.audit import triggers


def empty_database():
    """Quicker than Django's flush, which truncates and then recreates content types and permissions."""
    triggers.drop(connection)
    with transaction.atomic(), connection.cursor() as cursor:
        for table in connection.introspection.django_table_names(only_existing=True):
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
    triggers.install(connection)
    cache.clear()


@pytest.fixture(scope="session")
def django_db_setup(request, django_test_environment, django_db_blocker):
    """Migrate in place: the data folder and the server are throwaway, and child processes can share them."""
    with ExitStack() as cleanup:
        if request.config.getoption("postgres"):
            url = cleanup.enter_context(request.getfixturevalue("postgres").fresh())
            cleanup.enter_context(pytest.MonkeyPatch.context()).setenv("DATABASE_URL", url)
            connection.settings_dict.update(environ.Env.db_url_config(url))
            cleanup.callback(connection.close_pool)
        with django_db_blocker.unblock():
            call_command("migrate", verbosity=0)
        yield
        connections.close_all()


@pytest.fixture
def database(django_db_setup, django_db_blocker, monkeypatch):
    # Channels' test client stops threads from closing their connections, which suits only tests that never commit.
    monkeypatch.setattr("channels.testing.application.no_op", close_old_connections)
    with django_db_blocker.unblock():
        empty_database()
        yield
        connections.close_all()


@pytest.fixture
def _django_db_helper(database):
    """Make pytest-django's `db`, `transactional_db` and `django_db` mean `database`."""


@pytest.fixture
def client(client, database):
    return client
