"""What goes wrong, and in which order."""

import time
from contextlib import suppress
from dataclasses import dataclass

from redis import Redis

from tests.support.services import wait_until

AIM_SECONDS = 15
REFUNDS_A_FAULT = 40


def kill_worker_before_paying(cluster, fault):
    cluster.replace_worker(_aim(cluster, "entered"))


def kill_worker_after_paying(cluster, fault):
    cluster.replace_worker(_aim(cluster, "paid"))


def kill_web(cluster, fault):
    time.sleep(fault.seconds)
    cluster.replace_web(list(cluster.webs)[fault.pick % len(cluster.webs)])


def restart_redis(cluster, fault):
    """It comes back with a snapshot, so messages that were already taken may be delivered again."""
    with Redis.from_url(cluster.redis.url) as client:
        client.save()
    _outage(cluster, cluster.redis.stop, cluster.redis.start, fault)
    (cluster.redis.folder / "dump.rdb").unlink()


def empty_redis(cluster, fault):
    _outage(cluster, cluster.redis.stop, cluster.redis.start, fault)


def restart_postgres(cluster, fault):
    cluster.wait_until_started()
    _outage(cluster, cluster.postgres.shut_down, cluster.postgres.start, fault)


def crash_postgres(cluster, fault):
    cluster.wait_until_started()
    _outage(cluster, cluster.postgres.stop, cluster.postgres.start, fault)


KINDS = (
    *(kill_worker_before_paying, kill_worker_after_paying, kill_web),
    *(restart_redis, empty_redis, restart_postgres, crash_postgres),
)


@dataclass(frozen=True)
class Fault:
    strike: object
    seconds: float
    pick: int


def schedule(refunds, random):
    """Every kind at least once, and the kills more often. The seed fixes the order, not what is in flight."""
    extra = max(0, refunds // REFUNDS_A_FAULT - len(KINDS))
    kinds = [*KINDS, *random.choices(KINDS, weights=(3, 3, 3, 1, 1, 1, 1), k=extra)]
    random.shuffle(kinds)
    return [Fault(kind, seconds=random.uniform(0.2, 1.5), pick=random.randrange(1000)) for kind in kinds]


def _aim(cluster, stage):
    """Wait for a tool to be at this stage, and name its worker. If none gets there, any worker."""
    with suppress(TimeoutError):
        return wait_until(lambda: cluster.calls_in_flight(stage), timeout=AIM_SECONDS)[0]["pid"]
    return next(iter(cluster.workers))


def _outage(cluster, stop, start, fault):
    _aim(cluster, "paid")
    stop()
    time.sleep(fault.seconds)
    start()
