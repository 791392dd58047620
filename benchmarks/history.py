"""How the history's pages, verification and exports grow with the log: `python -m benchmarks.history --help`."""

import argparse
import itertools
import multiprocessing
import os
import random
import statistics
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import timedelta
from http.client import HTTPConnection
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
    """By name: common, rare, long unused and absent values of each filter, alone, in every pair and in random mixes."""
    from django.http import QueryDict

    from approvals.models import Request
    from approvals.models.fields import has
    from approvals.pages.history.forms import FilterForm
    from approvals.queries.history import PAGE_SIZE
    from benchmarks import filling

    early = Request.objects.order_by("seq")[Request.objects.count() // 20]
    when = {
        "last week": days(7, 1),
        "an old week": days(340, 334),
        "no day": days(900, 800),
        "deep": f"before={early.seq}",
    }
    values = {
        "tool": (filling.REFUND, filling.VOUCHER.upper(), filling.RARE_TOOL, "absent"),
        "over": ("20", "200", "$200", "50000", "1000000"),
        "up_to": ("200", "20", "0"),
        "outcome": ("succeeded", "by_people", "automatic", "declined", "blocked", "failed", "unknown"),
        "decider": ("sam", filling.LEAVER, filling.RARE_REVIEWER, "absent"),
        "rule": ("Small", "Medium", "Recall", "Huge", "absent"),
        "customer": (filling.FREQUENT_CUSTOMER, early.customer, "absent"),
        "subject": (early.subject, "absent"),
    }
    filters = [list(when), *([f"{name}={value}" for value in given] for name, given in values.items())]
    ranges = [f"over={low}&up_to={high}" for low, high in ((19.99, 20), (49, 50), (30, 31), (40, 45), (1000, 1100))]
    others = [one for each in filters for one in each if not one.startswith(("over=", "up_to="))]
    chance = random.Random(1)
    mixes = [
        *(mix for size in (1, 2) for some in itertools.combinations(filters, size) for mix in itertools.product(*some)),
        # Without the last value of each, which matches nothing, and without the one subject.
        *([chance.choice(each[:-1]) for each in chance.sample(filters[:-1], chance.randint(3, 5))] for _ in range(200)),
        (f"tool={filling.REFUND}", "over=$200", "outcome=by_people", "last week"),
        *((narrow,) for narrow in ranges),
        *itertools.product(ranges[1:3], others),
    ]
    queries = {" & ".join(mix): "&".join(when.get(part, part) for part in mix) for mix in mixes}
    queries |= {"everything": "", "deep, going back": f"after={early.seq}"}
    found = {
        name.replace(early.customer, "rare").replace(early.subject, "rare"): f"/history/?{query}"
        for name, query in queries.items()
        if FilterForm(QueryDict(query)).is_valid()
    }
    two_people = Request.objects.filter(has("rules", "Large")).order_by("-seq").values_list("seq", flat=True)
    found["the check of a page's rows"] = "/history/check/?" + "&".join(f"row={seq}" for seq in two_people[:PAGE_SIZE])
    kinds, people = (
        ("", "decisions", "policy", "erasures"),
        ("", "sam", filling.LEAVER, filling.RARE_REVIEWER, "absent"),
    )
    for name, kind, actor in itertools.product(["any day", *when], kinds, people):
        found[f"events: {name} & kind={kind} & actor={actor}"] = (
            f"/history/events/?{when.get(name, '')}&kind={kind}&actor={actor}"
        )
    return found


def serve(stack, pipe):
    """Sends how to ask for each page, and serves until it is told to stop."""
    from django.test import Client
    from django.utils import timezone

    from approvals.audit.entries import Head
    from approvals.audit.progress import Progress
    from approvals.models import User, VerificationRecord
    from approvals.queries.gate import current_gate, signer
    from benchmarks.filling import AUDITOR

    # A server that had run all year would not be verifying the year's events now.
    gate = current_gate()
    verified = Progress(signer().public_key, Head(gate.seq, gate.head), time=timezone.now().isoformat())
    VerificationRecord.objects.update_or_create(id=1, defaults=verified.signed(signer()))
    session = Client()
    session.force_login(User.objects.get(username=AUDITOR))
    stack.start_server()
    pipe.send((stack.port, session.cookies.output(attrs=[], header="").strip(), addresses()))
    pipe.recv()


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


def measure(events, options, pipe):
    keep = options.keep and options.keep.resolve() / f"{options.database}-{options.firm}-{events}"
    with installation(options.database, redis=False, keep=keep) as stack:
        from approvals.models import Event
        from benchmarks.filling import FIRMS, fill

        if not Event.objects.exists():
            fill(events, firm=FIRMS[options.firm])
        if Event.objects.count() < events:
            raise SystemExit(f"{keep} was not filled to the end. Delete it.")
        for part in options.parts:
            for command in COMMANDS.get(part, ()):
                run_command(stack, command, Event.objects.count())
        serve(stack, pipe)


@contextmanager
def history(events, options):
    """In a process of its own, since each sets Django up once. Yields the pages' names, and a way to time one."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=measure, args=(events, options, theirs))
    process.start()
    theirs.close()

    try:
        port, cookie, pages = ours.recv()
        browser = HTTPConnection("127.0.0.1", port)

        def once(name):
            began = time.perf_counter()
            browser.request("GET", pages[name], headers={"Cookie": cookie})
            response = browser.getresponse()
            html, took = response.read(), time.perf_counter() - began
            assert response.status == 200, f"{pages[name]} answered {response.status}"
            return Timing(1000 * took, max(html.count(b"<tr") - 1, 0))

        yield list(pages), once
    finally:
        with suppress(BrokenPipeError):
            ours.send(None)
        process.join()


def compare(names, small, large, samples):
    """The two histories take turns, and the best sample counts, since anything else on the machine only adds time."""
    rounds = [{name: (small(name), large(name)) for name in names} for _ in range(samples)]
    best = {name: [min(times[name][size] for times in rounds) for size in (0, 1)] for name in names}
    growth = {name: now.ms / then.ms for name, (then, now) in best.items()}
    for name in sorted(names, key=growth.get):
        both = "".join(f"{timing.ms:5.0f} ms ({timing.rows:2} rows)" for timing in best[name])
        missed = best[name][1].ms >= LIMIT_MS or growth[name] > GROWTH
        print(f"{both} {growth[name]:5.2f}x  {name}{'  MISSED' if missed else ''}")
    times, ratios = [now.ms for _, now in best.values()], list(growth.values())
    print(f"Of {len(names)} pages, {sum(ms >= LIMIT_MS for ms in times)} take {LIMIT_MS} ms or more:", end=" ")
    print(f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms.")
    print(f"{sum(ratio > GROWTH for ratio in ratios)} grew more than {GROWTH}x:", end=" ")
    print(f"median {statistics.median(ratios):.2f}x, most {max(ratios):.2f}x.")


def main():
    parser = argparse.ArgumentParser(description=f"Time the history at {SMALL:,} and {LARGE:,} events.")
    parser.add_argument("database", nargs="?", choices=("postgresql", "sqlite"), default="postgresql")
    parser.add_argument("--firm", choices=("small", "large"), default="small", help="How varied the requests are.")
    parser.add_argument("--keep", type=Path, help="Keep the filled databases in this folder, and reuse them.")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--only", default="", help="Time only the pages with this in their name.")
    options = parser.parse_args()
    with history(SMALL, options) as (names, small), history(LARGE, options) as (_, large):
        if "pages" in options.parts:
            compare([name for name in names if options.only in name], small, large, options.samples)


if __name__ == "__main__":
    main()
