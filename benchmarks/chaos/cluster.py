"""Web processes, workers, PostgreSQL, Redis and a model, all on loopback and all started here."""

import os
import re
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2

from benchmarks.chaos import ledger, refunds
from tests.support.isolation import AMBIENT
from tests.support.model_server import ModelServer
from tests.support.services import Postgres, Redis, free_port, wait_until
from tests.support.stack import Stack

ROOT = Path(__file__).parents[2]
STARTED = re.compile("The worker is ready|Okayed is listening")


class Database(Postgres):
    def shut_down(self):
        """As an administrator would. `stop` is a crash."""
        self._control("stop", "--mode=fast")


class Cluster:
    def __init__(self, stack, *, postgres, redis, model):
        self.stack, self.postgres, self.redis, self.model = stack, postgres, redis, model
        self.ledger = ledger.Ledger(stack.env[ledger.VARIABLE])
        self.keys = {}
        self.webs = {}
        """By port."""
        self.workers = {}
        """By process id."""

    def start(self, *, webs, workers):
        self.keys["shop"] = self.stack.add_key("shop", "agent")
        for _ in range(workers):
            self.start_worker()
        for _ in range(webs):
            self.start_web(free_port())
        for name in refunds.REVIEWERS:
            self.stack.add_user(name)
            self.keys[name] = self.stack.add_key(name, "review")
        for port in self.webs:
            wait_until(lambda port=port: _healthy(port), what=f"the web process on port {port}", timeout=60)

    def start_web(self, port):
        self.webs[port] = self.stack.spawn("serve", "--port", port)

    def start_worker(self):
        process = self.stack.spawn("worker")
        self.workers[process.pid] = process

    def replace_web(self, port):
        self.stack.kill(self.webs[port])
        self.start_web(port)

    def replace_worker(self, pid):
        self.stack.kill(self.workers.pop(pid))
        self.start_worker()

    def wait_until_started(self):
        """A process refuses to start without its database, and nothing here would start it again."""
        for process in self.stack.processes:
            wait_until(lambda log=process.log: STARTED.search(log.read_text()), what=process.log.name, timeout=60)

    def calls_in_flight(self, stage):
        lines = ledger.unfinished(self.ledger.lines())
        return [line for line in lines if line["pid"] in self.workers and line["stage"] == stage]


@contextmanager
def running(folder, *, webs, workers, env=()):
    with ExitStack() as held:
        postgres, redis = held.enter_context(Database()), held.enter_context(Redis())
        model = held.enter_context(ModelServer(record=False))
        model.respond = refunds.respond
        # A blank value is left out, so no real database, key or proxy of the caller's is used.
        ambient = {name: "" for name in os.environ if name.startswith(AMBIENT) or name.lower().endswith("_proxy")}
        stack = Stack(
            folder, database_url=postgres.url("postgres"), redis_url=redis.url, agents="benchmarks.chaos.agents"
        )
        for name in ("OKAYED_HOME", "OKAYED_AGENTS", "DATABASE_URL", "REDIS_URL"):
            ambient.pop(name, None)  # The stack sets these itself.
        stack.env = ambient | model.env | {"PYTHONPATH": ROOT, ledger.VARIABLE: folder / "ledger.jsonl"} | dict(env)
        cluster = Cluster(held.enter_context(stack), postgres=postgres, redis=redis, model=model)
        cluster.start(webs=webs, workers=workers)
        yield cluster


def _healthy(port):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).is_success
    return False
