"""Every system in turn, again and again, each time in a new process and database. The last line is JSON."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict

import psycopg

from benchmarks.peers import model, workload
from tests.support.services import Postgres

SYSTEMS = ("okayed", "langgraph", "dbos", "bare")
QUIET = {"LANGSMITH_TRACING": "false", "OTEL_SDK_DISABLED": "true"}


def probe(name, count, postgres, environment):
    with postgres.fresh() as url, tempfile.TemporaryDirectory() as home:
        with psycopg.connect(url) as connection:
            connection.execute(workload.LEDGER)
        # Nothing is inherited, so no real key, proxy or tracing is in play.
        environment = QUIET | environment | {"DATABASE_URL": url, "OKAYED_HOME": home}
        command = [sys.executable, "-m", "benchmarks.peers.probe", name, str(count)]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def full_stack(count):
    """It starts a database, Redis and a model of its own."""
    command = [sys.executable, "-m", "benchmarks.peers.full_stack", str(count)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def spread(values):
    return f"{statistics.median(values):.1f} ({min(values):.1f}–{max(values):.1f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--count", type=int, default=200, help="Cycles in each measurement.")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--full-stack", action=argparse.BooleanOptionalAction, default=True, help="Okayed over HTTP too."
    )
    options = parser.parse_args()
    samples = defaultdict(lambda: defaultdict(list))
    with Postgres(settings="") as postgres, model.running() as environment:
        for name in options.repeats * list(options.systems):
            for measure, value in probe(name, options.count, postgres, environment).items():
                samples[measure][name].append(value)

    print(f"| median (range) of {options.repeats} |", " | ".join(options.systems), "|")
    print("|---" * (len(options.systems) + 1) + "|")
    medians = defaultdict(dict)
    for measure, systems in samples.items():
        medians[measure] = {name: round(statistics.median(values), 2) for name, values in systems.items()}
        print(f"| {measure} |", " | ".join(map(spread, systems.values())), "|")
    if options.full_stack:
        runs = [full_stack(options.count) for _ in range(options.repeats)]
        whole = {measure: [run[measure] for run in runs] for measure in runs[0]}
        medians["full_stack"] = {measure: round(statistics.median(values), 2) for measure, values in whole.items()}
        print("\n| |", " | ".join(whole), "|\n" + "|---" * (len(whole) + 1) + "|")
        print("| okayed, full stack |", " | ".join(map(spread, whole.values())), "|")
    print(json.dumps(medians))


if __name__ == "__main__":
    main()
