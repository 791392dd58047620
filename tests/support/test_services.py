"""The throwaway servers come back at the same address."""

import psycopg
from redis import Redis


def test_postgres_keeps_its_rows_across_a_restart(postgres, postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 1")
    postgres.restart()
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("SELECT * FROM kept").fetchall() == [(1,)]


def test_redis_loses_everything_in_a_restart(redis):
    with Redis.from_url(redis.url) as client:
        client.set("hint", 1)
    redis.restart()
    with Redis.from_url(redis.url) as client:
        assert client.get("hint") is None
