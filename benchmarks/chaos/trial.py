"""Feeds in the refunds, a batch before each fault, and gathers the evidence."""

import json
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from random import Random

from benchmarks.chaos import faults, ledger, refunds
from benchmarks.chaos.judge import Evidence
from benchmarks.chaos.people import People

BACKLOG = 100
"""The next batch starts when no more than this many runs are open."""
READING_SECONDS = 60


def run(cluster, *, count, seed, seconds):
    """Returns the evidence, and the faults that struck and the tries that were repeated, counted."""
    random = Random(seed)
    planned, schedule = refunds.plan(count, random), faults.schedule(count, random)
    struck, futures = Counter(), []
    with People(cluster, seconds=seconds) as people, ThreadPoolExecutor(BACKLOG + 2 * faults.REFUNDS_A_FAULT) as pool:
        try:
            for number, fault in enumerate(schedule):
                while len(unfinished := [future for future in futures if not future.done()]) > BACKLOG:
                    wait(unfinished, return_when=FIRST_COMPLETED)
                if time.monotonic() > people.deadline:
                    break
                print(f"{len(futures) - len(unfinished):>5} of {count} done; {_name(fault)}", flush=True)
                futures += [pool.submit(people.see_through, refund) for refund in planned[number :: len(schedule)]]
                fault.strike(cluster, fault)
                struck[_name(fault)] += 1
            wait(futures)
            people.deadline = time.monotonic() + READING_SECONDS
            evidence = _gather(cluster, people, planned)
        finally:
            people.deadline = 0  # After Ctrl-C, this ends the threads that the pool waits for.
    evidence.crashes += [repr(error) for future in futures if (error := future.exception())]
    return evidence, struck + Counter(f"HTTP retries ({cause})" for cause in people.retries)


def figures(evidence):
    events = Counter(event["name"] for event in evidence.events)
    cut_short = Counter(line["stage"] for line in ledger.unfinished(evidence.lines))
    payments = ledger.payments(evidence.lines)
    return {
        "refunds asked for": len(evidence.refunds),
        "paid": len(payments),
        "declined": events["request.declined"],
        "proposed again and blocked": sum(request["status"] == "blocked" for request in evidence.requests),
        "races, alike": sum(len(refund.answers) > len(set(refund.answers)) for refund in evidence.refunds),
        "races, opposed": sum(len(set(refund.answers)) > 1 for refund in evidence.refunds),
        "decisions answered 200": sum(decision["won"] for decision in evidence.decisions),
        "decisions answered 409": sum(not decision["won"] for decision in evidence.decisions),
        "kills that landed inside a tool": len({line["pid"] for line in ledger.unfinished(evidence.lines)}),
        "calls killed before paying": cut_short["entered"],
        "calls killed after paying": cut_short["paid"],
        "unknown outcomes": events["request.unknown"],
        "resolved as happened": sum(found["happened"] for found in evidence.resolutions),
        "resolved as did not happen": sum(not found["happened"] for found in evidence.resolutions),
        "idempotent retries": events["request.retried"],
        "events in the log": len(evidence.events),
    }


def _name(fault):
    return fault.strike.__name__.replace("_", " ")


def _gather(cluster, people, planned):
    stack = cluster.stack
    verified = stack.run("audit", "verify", check=False)
    *events, _closing = map(json.loads, stack.run("audit", "export").stdout.splitlines())
    return Evidence(
        refunds=planned,
        requests=people.requests(),
        lines=cluster.ledger.lines(),
        runs=people.runs,
        decisions=people.decisions,
        resolutions=people.resolutions,
        events=events,
        rejected=cluster.model.rejected,
        audit_errors=[verified.stderr] if verified.returncode else [],
        crashes=[
            f"{each.args[1]} exited with {each.returncode}" for each in stack.processes if each.poll() is not None
        ],
    )
