"""`python -m benchmarks.chaos`. Exits 0 only if every promise held. Needs PostgreSQL and Redis installed."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import pytest

from benchmarks.chaos import cluster, trial
from benchmarks.chaos.judge import judge


def positive(text):
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def main(arguments=None):
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.chaos", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--count", type=positive, default=1000, help="refunds")
    parser.add_argument("--seed", type=int, default=1, help="fixes the refunds and the order of the faults")
    parser.add_argument("--webs", type=positive, default=2, help="web processes")
    parser.add_argument("--workers", type=positive, default=2, help="workers")
    parser.add_argument("--seconds", type=positive, default=1200, help="runs still open after this long are stuck")
    options = parser.parse_args(arguments)

    folder, started = Path(tempfile.mkdtemp(prefix="okayed-chaos-")), time.monotonic()
    print(f"The logs and the ledger are in {folder}, and are kept if anything fails.", flush=True)
    with cluster.running(folder, webs=options.webs, workers=options.workers) as running:
        evidence, struck = trial.run(running, count=options.count, seed=options.seed, seconds=options.seconds)

    figures, failures = trial.figures(evidence), judge(evidence)
    for table in (dict(sorted(struck.items())), figures):
        print("", *(f"{number:>6}  {name}" for name, number in table.items()), sep="\n")
    print()
    for name, cases in failures.items():
        print(f"{len(cases):>6}  {name}", *cases[:5], sep="\n          ")
    if any(failures.values()):
        print("\nFailed.")
        return 1
    if not figures["kills that landed inside a tool"]:
        print("\nNo kill landed inside a tool, so this shows too little. Raise --count.")
        return 1
    print(f"\nPassed in {time.monotonic() - started:.0f} s, with seed {options.seed}.")
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that what was started is stopped.
    try:
        sys.exit(main())
    except pytest.skip.Exception as missing:  # How the test rig says that a program is not installed.
        sys.exit(f"{missing}.")
