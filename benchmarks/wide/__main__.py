import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

from benchmarks.wide import EVENTS, PEOPLE, RUNS, WAITING, report, starting
from benchmarks.wide.measuring import measure
from tests.support.isolation import AMBIENT

DATABASES = ("sqlite", "postgresql")


def main():
    usual = f"{EVENTS:,} events, {WAITING} waiting requests, {RUNS} runs and {PEOPLE} people"
    parser = argparse.ArgumentParser(description=f"Time every page, API route and command at multiples of {usual}.")
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--scales", nargs="+", type=int, default=(1, 10, 100))
    parser.add_argument("--samples", type=int, default=4)
    parser.add_argument("--only", default="", help="Time only the jobs with this in their name.")
    parser.add_argument(
        "--read-all-up-to", type=int, default=10, metavar="SCALE", help="For exports, verify and movedb."
    )
    options = parser.parse_args()
    options.scales = sorted(options.scales)
    for name in [name for name in os.environ if name.startswith(AMBIENT)]:
        del os.environ[name]

    # A process can set Django up only once.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for database in options.databases:
            by_scale = {scale: pool.submit(measure, database, scale, options).result() for scale in options.scales}
            report.show(database, by_scale)
    if not options.only:
        print("\nFrom an empty data folder:")
        for name, seconds in starting.times(samples=2).items():
            print(f"{seconds:8.2f} s  {name}")


if __name__ == "__main__":
    main()
