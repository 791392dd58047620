"""How the history's pages, verification and exports grow with the log: `python -m benchmarks.history --help`."""

import argparse
import itertools
import multiprocessing
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig import installation

SMALL, LARGE = 10_000, 1_000_000
LIMIT_MS, GROWTH = 100, 2
PARTS = ("pages", "verify", "exports")
COMMANDS = {
    "verify": ["audit verify"],
    "exports": ["audit export --format=jsonl", "audit export --format=csv"],
}


class Timing(NamedTuple):
    ms: float
    rows: int


def days(first, last):
    from django.utils import timezone

    today = timezone.localdate()
    return f"since={today - timedelta(days=first)}&until={today - timedelta(days=last)}"


def addresses():
    """By name: each filter alone, with common, rare, early and absent values, and each of those beside a common one."""
    from approvals.models import Request
    from benchmarks import filling

    early = Request.objects.order_by("seq")[Request.objects.count() // 20]
    dates = {"last week": days(7, 1), "an old week": days(340, 334), "no day": days(900, 800)}
    filters = {
        "tool": (filling.REFUND, filling.VOUCHER.upper(), filling.RARE_TOOL, "absent"),
        "over": ("200", "$200", "50000", "1000000"),
        "up_to": ("20", "0"),
        "outcome": ("succeeded", "by_people", "automatic", "declined", "failed", "unknown"),
        "decider": ("sam", filling.LEAVER, filling.RARE_REVIEWER, "absent"),
        "rule": ("Medium", "Recall", "Huge", "absent"),
        "customer": (filling.FREQUENT_CUSTOMER, early.customer, "absent"),
        "subject": (early.subject, "absent"),
    }
    common = {"last week": dates["last week"], "an old week": dates["an old week"], "deep": f"before={early.seq}"}
    singles = {f"{name}={value}": f"{name}={value}" for name, values in filters.items() for value in values}
    queries = {"everything": ""} | dates | common | singles
    common |= {query: query for query in (f"tool={filling.REFUND}", "over=200", "outcome=succeeded", "decider=sam")}
    for (name, query), single in itertools.product(common.items(), singles):
        if query.partition("=")[0] != single.partition("=")[0]:
            queries[f"{name} & {single}"] = f"{query}&{single}"
    queries["refunds over $200 by people last week"] = (
        f"tool={filling.REFUND}&over=$200&outcome=by_people&{dates['last week']}"
    )
    queries["deep, going back"] = f"after={early.seq}"
    found = {
        name.replace(early.customer, "rare").replace(early.subject, "rare"): f"/history/?{query}"
        for name, query in queries.items()
    }
    when = {"any day": "", **dates, "deep": f"before={early.seq}"}
    kinds, people = (
        ("", "decisions", "policy", "erasures"),
        ("", "sam", filling.LEAVER, filling.RARE_REVIEWER, "absent"),
    )
    for name, kind, actor in itertools.product(when, kinds, people):
        found[f"events: {name} & kind={kind} & actor={actor}"] = (
            f"/history/events/?{when[name]}&kind={kind}&actor={actor}"
        )
    return found


def time_pages(samples, only):
    """The best of several samples, in milliseconds, since anything else on the machine only ever adds time."""
    from django.test import Client

    from approvals.models import User
    from benchmarks.filling import AUDITOR

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username=AUDITOR))

    def once(address):
        began = time.perf_counter()
        response = client.get(address)
        took = 1000 * (time.perf_counter() - began)
        assert response.status_code == 200, f"{address} answered {response.status_code}"
        return Timing(took, max(response.content.count(b"<tr") - 1, 0))

    chosen = {name: address for name, address in addresses().items() if only in name}
    rounds = [{name: once(address) for name, address in chosen.items()} for _ in range(samples)]
    return {name: min(times[name] for times in rounds) for name in chosen}


def run_command(stack, command, events):
    with subprocess.Popen([stack.executable, *command.split()], stdout=subprocess.DEVNULL) as process:
        peak = 0
        # Sampled, because the kernel's own figure for a child starts from the size of its parent.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = int(status.split()[0]) if status else peak
            time.sleep(0.05)
    _, code, usage = ended
    assert code == 0, f"okayed {command} failed"
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{command}, {events:,} events: {events / cpu:,.0f} a CPU second, peak {peak / 1024:.0f} MB", flush=True)


def measure(events, options):
    keep = options.keep and options.keep.resolve() / f"{options.database}-{events}"
    with installation(options.database, redis=False, keep=keep) as stack:
        from approvals.models import Event
        from benchmarks.filling import fill

        if not Event.objects.exists():
            fill(events)
        if Event.objects.count() < events:
            raise SystemExit(f"{keep} was not filled to the end. Delete it.")
        for part in options.parts:
            for command in COMMANDS.get(part, ()):
                run_command(stack, command, Event.objects.count())
        return time_pages(options.samples, options.only) if "pages" in options.parts else {}


def compare(small, large):
    slow = grown = fuller = 0
    for name, now in sorted(large.items(), key=lambda item: item[1]):
        then = small[name]
        too_slow, too_grown = now.ms >= LIMIT_MS, now.ms > GROWTH * then.ms
        slow, grown, fuller = slow + too_slow, grown + too_grown, fuller + (too_grown and now.rows > then.rows)
        both = "".join(f"{timing.ms:5.0f} ms ({timing.rows:2} rows)" for timing in (then, now))
        print(f"{both} {now.ms / then.ms:5.1f}x  {name}{'  MISSED' if too_slow or too_grown else ''}")
    print(f"Of {len(large)} pages, {slow} take {LIMIT_MS} ms or more.")
    print(f"{grown} grew more than {GROWTH}x, of which {fuller} have more rows to draw in the longer history.")


def main():
    parser = argparse.ArgumentParser(description=f"Time the history at {SMALL:,} and {LARGE:,} events.")
    parser.add_argument("database", nargs="?", choices=("postgresql", "sqlite"), default="postgresql")
    parser.add_argument("--keep", type=Path, help="Keep the filled databases in this folder, and reuse them.")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--only", default="", help="Time only the pages with this in their name.")
    options = parser.parse_args()
    # A process can set Django up only once.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = (pool.submit(measure, events, options).result() for events in (SMALL, LARGE))
    if large:
        compare(small, large)


if __name__ == "__main__":
    main()
