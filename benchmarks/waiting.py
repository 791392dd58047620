"""What callers cost the server while they wait, and how soon one hears of its decision.

python -m benchmarks.waiting [--callers 1000] [--decisions 200]
"""

import argparse
import asyncio
import json
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
from django.db import connection, connections, transaction

from benchmarks.rig import in_batches, installation, percentiles

AT_ONCE = 20
"""Callers arrive in groups of this many, so that none is lost from the listening socket's queue."""


def prepare(count):
    from approvals.actions.outside import submit_call
    from approvals.actors import service

    ids = []

    def ask(number):
        request, _ = submit_call(actor=service("bench"), key=str(number), tool="grant_credit", arguments={"n": number})
        ids.append(request.id)

    in_batches(count, ask)
    return ids


def approve(request_id):
    """Returns the moment at which the decision was committed, before any hint of it is sent."""
    from approvals.actions.decide import decide
    from approvals.actions.transaction import action
    from approvals.models import Answer, User

    reviewer, committed = User.objects.get(username="sam").as_actor(), []
    with action():
        decide(actor=reviewer, request_id=request_id, answer=Answer.APPROVE, revision=1)
        transaction.on_commit(lambda: committed.append(time.perf_counter()))
    return committed[0]


def load(stack):
    server = psutil.Process(stack.server.pid)
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'measured'")
        (database,) = cursor.fetchone()
    callers = sum(each.laddr.port == stack.port and bool(each.raddr) for each in server.net_connections())
    return (
        f"{callers:,} open calls, {server.num_threads()} threads, {database} database connections, "
        f"{server.memory_info().rss / 1e6:.0f} MB"
    )


async def wait(stack, key, request_id):
    """Returns the moment at which the approval was heard. Bare sockets, so that the client costs next to nothing."""
    while True:
        reader, writer = await asyncio.open_connection("127.0.0.1", stack.port)
        try:
            writer.write(
                f"GET /api/v1/requests/{request_id}?wait=60 HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                f"Authorization: Bearer {key}\r\nConnection: close\r\n\r\n".encode()
            )
            answer = await reader.read()
        finally:
            writer.close()
        heard = time.perf_counter()
        status = json.loads(answer[answer.index(b"{") : answer.rindex(b"}") + 1])["status"]
        if status != "pending":
            assert status == "approved", answer
            return heard


async def measure(stack, key, ids, decisions, worker):
    def blocking(function, *arguments):
        return asyncio.wrap_future(worker.submit(function, *arguments))

    print(f"Before: {await blocking(load, stack)}")
    callers = []
    for number, request_id in enumerate(ids, 1):
        callers.append(asyncio.create_task(wait(stack, key, request_id)))
        if number % AT_ONCE == 0:
            await asyncio.sleep(0.4)
    await asyncio.sleep(5)
    assert not any(caller.done() for caller in callers), f"A caller was answered early.\n{stack.logs()[-3000:]}"
    print(f"During: {await blocking(load, stack)}")

    delays = []
    for request_id, caller in zip(ids[:decisions], callers, strict=False):
        committed = await blocking(approve, request_id)
        delays.append((await caller - committed) * 1000)
    print(f"From a decision's commit to its caller hearing, over {len(delays)} decisions: {percentiles(delays)}")
    for caller in callers:
        caller.cancel()
    await blocking(connections.close_all)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--callers", type=int, default=1000)
    parser.add_argument("--decisions", type=int, default=200)
    options = parser.parse_args()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    with installation() as stack, ThreadPoolExecutor(1) as worker:
        stack.add_user("sam")
        key, ids = stack.add_key("bench", "agent"), prepare(options.callers)
        stack.spawn("worker")
        stack.env["PGAPPNAME"] = "measured"  # Tells the server's connections from the worker's and our own.
        stack.start_server()
        asyncio.run(measure(stack, key, ids, options.decisions, worker))


if __name__ == "__main__":
    main()
