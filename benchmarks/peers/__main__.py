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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--count", type=int, default=200, help="Cycles in each measurement.")
    parser.add_argument("--repeats", type=int, default=3)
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
        cells = (f"{medians[measure][name]:.1f} ({min(runs):.1f}–{max(runs):.1f})" for name, runs in systems.items())
        print(f"| {measure} |", " | ".join(cells), "|")
    print(json.dumps(medians))


if __name__ == "__main__":
    main()
