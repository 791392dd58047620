"""Whether a slow model, or a great many waiting runs, costs a deployment anything. The last line is JSON.

One worker takes the first runs to their pause through a slow model. They are then measured waiting, copied, and
measured again. The copies have a run's, its entries' and its request's rows, but no events.
"""

import argparse
import asyncio
import json
import threading
import time
from contextlib import contextmanager
from itertools import accumulate
from unittest.mock import patch

import httpx2
import psutil
from django.db import connection
from django.test import Client

from benchmarks.peers import model, workload
from benchmarks.peers.full_stack import AGENTS, Shop, refunded_at
from benchmarks.rig import in_batches, installation
from tests.support.services import free_port, wait_until

MODEL_SECONDS = 2
RESTARTS = 3
PAGES = 40


@contextmanager
def slow_model(stack):
    """Gives the moment at which each call arrived. It is answered MODEL_SECONDS later."""
    port, arrivals, answer = free_port(), [], model.answer

    def noted(body):
        arrivals.append(time.perf_counter())
        return answer(body)

    stack.env |= {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}", "ANTHROPIC_API_KEY": "not-a-real-key"}
    with patch.object(model, "answer", noted):
        threading.Thread(target=asyncio.run, args=[model.serve(port, MODEL_SECONDS)], daemon=True).start()
        yield arrivals


def ask(query, *values):
    with connection.cursor() as cursor:
        cursor.execute(query, values)
        return cursor.fetchone()[0]


def work_off(stack, arrivals, count):
    """One worker meets a backlog of runs, each two model calls from its pause."""
    from agent.actions import start_run
    from approvals.actors import service

    def start(number):
        start_run(actor=service("shop"), agent="support", message=workload.prompt(number), customer=str(number))

    in_batches(count, start)
    with patch.dict(stack.env, PGAPPNAME="worker"):
        stack.spawn("worker")
    held = []

    def all_wait():
        held.append(ask("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'worker'"))
        return ask("SELECT count(*) FROM agent_run WHERE status = 'waiting'") == count

    wait_until(all_wait, what="every run to wait", timeout=60 + count / 10)
    changes = sorted([*((at, 1) for at in arrivals), *((at + MODEL_SECONDS, -1) for at in arrivals)])
    return {
        "most_calls_in_flight": max(accumulate(change for _, change in changes)),
        "mean_calls_in_flight": round(len(arrivals) * MODEL_SECONDS / (changes[-1][0] - changes[0][0])),
        "most_database_connections": max(held),
    }


def multiply(times):
    """Copy every waiting run until there are `times` as many, with ids and digests of their own."""
    from agent.models import Entry, Run
    from approvals.models import Request
    from approvals.models.fields import written

    def own(column):
        return f"md5({column}::text || n)"

    shared = {"id": f"{own('id')}::uuid", "run_id": f"{own('run_id')}::uuid", "seq": "seq + n * 1000000000::bigint"}
    shared |= {key: own(key) for key in ("customer_key", "subject_key", "conversation_key", "target_key")}
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE originals AS SELECT id FROM agent_run WHERE status = 'waiting'")
        for table, run in ((Run, "id"), (Entry, "run_id"), (Request, "run_id")):
            name, columns = table._meta.db_table, [field.column for field in written(table)]
            cursor.execute(
                f"INSERT INTO {name} ({', '.join(columns)}) SELECT {', '.join(map(shared.get, columns, columns))} "
                f"FROM generate_series(1, {times - 1}) n, {name} WHERE {run} IN (SELECT id FROM originals)"
            )
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")


def restart(stack):
    """Approve a run while nothing is running, then start everything. Returns the seconds to its refund."""
    from approvals.actions.decide import decide
    from approvals.models import Answer, Request, User

    stack.kill_all()
    request = Request.objects.filter(status="pending").earliest("seq")
    sam = User.objects.get(username="sam").as_actor()
    decide(actor=sam, request_id=request.id, answer=Answer.APPROVE, revision=request.revision)
    began = time.time()
    stack.start()
    [refunded] = wait_until(lambda: refunded_at([request.subject]).values(), what="the refund", timeout=60)
    finished = "SELECT status = 'idle' FROM agent_run WHERE id = %s"
    wait_until(lambda: ask(finished, request.run_id), what="the reply")
    return refunded - began


def desk_milliseconds(stack):
    from approvals.models import User

    session = Client()
    session.force_login(User.objects.get(username="sam"))
    with httpx2.Client(cookies={name: cookie.value for name, cookie in session.cookies.items()}) as browser:
        pages = [browser.get(stack.url).raise_for_status() for _ in range(PAGES)]
    assert "$42.00" in pages[-1].text, "The desk shows no request."
    return 1000 * min(page.elapsed.total_seconds() for page in pages)


def measure_waiting(stack):
    figures = {
        "runs_waiting": ask("SELECT count(*) FROM agent_run WHERE status = 'waiting'"),
        "restart_to_refund_s": min(restart(stack) for _ in range(RESTARTS)),
        "desk_ms": desk_milliseconds(stack),
    }
    worker, web = (psutil.Process(process.pid) for process in stack.processes)
    for name, process in (("web", web), ("worker", worker)):
        figures |= {f"{name}_threads": process.num_threads(), f"{name}_mb": process.memory_info().rss / 1e6}
    stack.kill_all()
    return {name: round(value, 2) for name, value in figures.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="How many go through the model.")
    parser.add_argument("--times", type=int, default=100, help="How many times as many wait once they are copied.")
    options = parser.parse_args()
    with installation(agents=AGENTS) as stack, slow_model(stack) as arrivals:
        Shop(stack)
        slow = work_off(stack, arrivals, options.runs)
        print(f"With a model that takes {MODEL_SECONDS} s: {slow}", flush=True)
        few = measure_waiting(stack)
        multiply(options.times)
        many = measure_waiting(stack)
    print("| measure | few | many | ratio |\n|---|---|---|---|")
    for name, value in few.items():
        print(f"| {name} | {value:,} | {many[name]:,} | {many[name] / value:.2f} |")
    print(json.dumps({"slow_model": slow, "few": few, "many": many}))


if __name__ == "__main__":
    main()
