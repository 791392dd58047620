"""The same cycle as a deployment runs it: HTTP to `serve`, Celery and Redis to a `worker`, and PostgreSQL.

Prints a line of JSON: `python -m benchmarks.peers.full_stack [COUNT]`.
"""

import json
import statistics
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
from django.db import connection

from benchmarks.peers import model, workload
from benchmarks.peers.probe import WARM_UP
from benchmarks.rig import installation

AGENTS = "benchmarks.peers.agents"


class Shop:
    """A service and its reviewer, who know Okayed only by its API."""

    def __init__(self, stack):
        from approvals.actions.policy import publish_policy
        from approvals.actors import operator
        from approvals.policy.validation import parse_policy

        stack.add_user("sam")
        self.service = stack.api(stack.add_key("shop", "agent"))
        self.reviewer = stack.api(stack.add_key("sam", "review"))
        policy = parse_policy(workload.POLICY)
        publish_policy(actor=operator("benchmark"), policy=policy, based_on=0, reason="-")
        with connection.cursor() as cursor:
            cursor.execute(workload.LEDGER)
            # The tool's first act is its insert, so this is a little after its first line, on a clock that we share.
            cursor.execute("ALTER TABLE ledger ADD at timestamptz DEFAULT clock_timestamp()")

    def cycle(self, order_id):
        """Returns the moment at which the reviewer began to send the approval."""
        message, customer = workload.prompt(order_id), f"customer of {order_id}"
        path = f"/runs/{self.service.write('/runs', agent='support', message=message, customer=customer)['id']}"
        [request] = self.service.read(path, wait=60)["requests"]
        approved = time.time()
        self.reviewer.decide(request, "approve")
        assert self.service.read(path, wait=60)["reply"] == workload.DONE
        return approved


def refunded_at(order_ids):
    with connection.cursor() as cursor:
        cursor.execute("SELECT order_id, at FROM ledger WHERE order_id = ANY(%s)", [order_ids])
        refunds = cursor.fetchall()
    assert len(refunds) == len(dict(refunds)), "An order was refunded twice."
    return {order_id: at.timestamp() for order_id, at in refunds}


def cpu_seconds(process):
    """With its children, living or ended: PostgreSQL has one for each connection."""
    total = 0
    for each in (process, *process.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def processes_of(stack, worker):
    from redis import Redis

    with connection.cursor() as cursor, Redis.from_url(stack.redis_url) as redis:
        cursor.execute("SELECT pg_backend_pid()")
        return {
            "web": psutil.Process(stack.server.pid),
            "worker": psutil.Process(worker.pid),
            "postgres": psutil.Process(*cursor.fetchone()).parent(),
            "redis": psutil.Process(redis.info()["process_id"]),
        }


def measure(shop, processes, count, *, threads):
    orders = [str(uuid.uuid4()) for _ in range(count)]
    before, began = {name: cpu_seconds(process) for name, process in processes.items()}, time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        approvals = list(pool.map(shop.cycle, orders))
    wall = time.perf_counter() - began
    cpu = {f"{name}_cpu_ms": 1000 * (cpu_seconds(each) - before[name]) / count for name, each in processes.items()}
    refunds = refunded_at(orders)
    delays = [1000 * (refunds[order] - approved) for order, approved in zip(orders, approvals, strict=True)]
    return {
        "cpu_ms": sum(cpu.values()),
        **cpu,
        "cycles_per_s": count / wall,
        "approval_to_tool_p50_ms": statistics.median(delays),
        "approval_to_tool_p95_ms": statistics.quantiles(delays, n=20, method="inclusive")[-1],
    }


def probe(count):
    with installation(agents=AGENTS) as stack, model.running() as environment:
        stack.env |= environment
        shop, worker = Shop(stack), stack.spawn("worker")
        stack.start_server()
        processes = processes_of(stack, worker)
        measure(shop, processes, WARM_UP, threads=8)
        alone, together = measure(shop, processes, count, threads=1), measure(shop, processes, count, threads=8)
    return alone | {"cycles_per_s": together["cycles_per_s"]}


if __name__ == "__main__":
    print(json.dumps(probe(int(sys.argv[1]) if sys.argv[1:] else 200)))
