"""The database fixture behaves as a production database does, and leaves nothing behind."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from approvals.models import User


@pytest.mark.parametrize("attempt", [1, 2])
def test_each_test_starts_empty(database, attempt):
    assert not User.objects.exists()
    User.objects.create(username="ana")


def test_a_commit_runs_its_hooks_and_reaches_other_threads(database):
    def names():
        try:
            return [user.username for user in User.objects.all()]
        finally:
            connection.close()

    seen = []
    with ThreadPoolExecutor() as pool, transaction.atomic():
        User.objects.create(username="ana")
        transaction.on_commit(lambda: seen.extend(pool.submit(names).result()))
    assert seen == ["ana"]


def test_the_postgres_option_selects_the_backend(request, db):
    assert connection.vendor == ("postgresql" if request.config.getoption("postgres") else "sqlite")


def test_the_client_can_sign_in(client):
    user = User.objects.create(username="ana")
    client.force_login(user)
    assert client.session["_auth_user_id"] == str(user.pk)
