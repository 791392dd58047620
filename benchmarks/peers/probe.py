"""Measures one system, and prints a line of JSON: `python -m benchmarks.peers.probe NAME COUNT`.

A system is a module with `start(order_id, prompt)`, which returns at the pause, and `approve(pause)`, which returns the
final text. A cycle is both: look up, pause at the refund, approve, refund, reply.
"""

import json
import os
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from benchmarks.peers import workload

WARM_UP = 20
LONG_CYCLES = 20
STORED = "SELECT coalesce(sum(pg_total_relation_size(relid)), 0) FROM pg_stat_user_tables WHERE relname <> 'ledger'"


def ask(query):
    with workload.ledger().connection() as connection:
        return int(connection.execute(query).fetchone()[0])


def cycle(system, *, lookups=1):
    order_id = str(uuid.uuid4())
    assert system.approve(system.start(order_id, workload.prompt(order_id, lookups=lookups))) == workload.DONE


def measure(system, count, *, threads=1, lookups=1):
    refunds, stored = ask("SELECT count(*) FROM ledger"), ask(STORED)
    wall, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: cycle(system, lookups=lookups), range(count)))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert ask("SELECT count(*) FROM ledger") == refunds + count
    return {"cpu_ms": 1000 * cpu / count, "per_s": count / wall, "kb": (ask(STORED) - stored) / count / 1000}


def probe(name, count):
    system = import_module(f"benchmarks.peers.with_{name}")
    measure(system, WARM_UP, threads=8)
    alone, together = measure(system, count), measure(system, count, threads=8)
    half, long = (measure(system, LONG_CYCLES, lookups=lookups) for lookups in (13, 28))
    return {
        "cpu_ms": alone["cpu_ms"],
        "cycles_per_s": together["per_s"],
        "kb": alone["kb"],
        "kb_30_messages": half["kb"],
        "kb_60_messages": long["kb"],
        "cpu_ms_60_messages": long["cpu_ms"],
    }


if __name__ == "__main__":
    print(json.dumps(probe(sys.argv[1], int(sys.argv[2]))), flush=True)
    os._exit(0)  # Some systems keep threads that would hold up an ordinary exit.
