"""The commands that never read the installation's data, timed as real processes."""

import tempfile
import time

import httpx2

from tests.support import shop
from tests.support.model_server import ModelServer, say
from tests.support.stack import Stack

COMMANDS = ("demo", "eval")
CASES = """
[[cases]]
name = "Asks first"
conversation = [{ customer = "Refund me" }]
ask = true
"""


def times(samples):
    """The best of each, in seconds. Every sample has an empty data folder."""
    jobs = {"okayed --help": _help, "okayed demo, to its first page": _demo, "okayed eval, one case": _eval}
    return {name: min(_once(job) for _ in range(samples)) for name, job in jobs.items()}


def _once(job):
    with (
        tempfile.TemporaryDirectory(prefix="okayed-benchmark-") as folder,
        Stack(folder) as stack,
        ModelServer() as model,
    ):
        model.respond = lambda body: say("Which order?")
        stack.env |= model.env
        began = time.perf_counter()
        job(stack)
        return time.perf_counter() - began


def _help(stack):
    stack.run("--help")


def _demo(stack):
    stack.start("demo")
    httpx2.get(stack.url, follow_redirects=True).raise_for_status()


def _eval(stack):
    (stack.folder / "cases.toml").write_text(CASES)
    stack.run("eval", "support", "cases.toml", env={"OKAYED_AGENTS": shop.__file__})
