"""Throwaway PostgreSQL and Redis servers on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, *, what="the condition", timeout=30):
    """Poll until `condition()` is true, and return what it gave."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}.")
        time.sleep(0.02)
    return value


def program(name, *folders):
    """Find a program on PATH or in `folders`, or skip the test."""
    search = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return shutil.which(name, path=search) or pytest.skip(f"{name} is not installed")


class Service:
    """A server that keeps its port and its folder across restarts."""

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"okayed-{type(self).__name__.lower()}-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def restart(self):
        self.stop()
        self.start()


class Postgres(Service):
    def __init__(self, *, settings="-c fsync=off"):
        self._settings = settings
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
        self._pg_ctl = program("pg_ctl", *debian)
        super().__init__()
        self._numbers = itertools.count(1)
        self._runuser = []
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self._runuser = [program("runuser", "/usr/sbin"), "-u", "nobody", "--"]
            shutil.chown(self.folder, "nobody")
        self._control("initdb", "-o", "--username=okayed --auth=trust --encoding=UTF8 --no-locale --no-sync")

    @property
    def running(self):
        return (self.folder / "data/postmaster.pid").exists()

    def start(self):
        if not self.running:
            options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c max_connections=300 {self._settings}"
            self._control("start", "--log", self.folder / "log", "-o", options)

    def stop(self):
        """Stop as a crash would: connections break, and the next start replays the log."""
        if self.running:
            self._control("stop", "--mode=immediate")

    def url(self, name):
        return f"postgresql://okayed@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def fresh(self):
        """Give the URL of a new, empty database. The server is left running, even if the test stopped it."""
        name = f"okayed_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        try:
            yield self.url(name)
        finally:
            self.start()
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _control(self, *arguments):
        command = [*self._runuser, self._pg_ctl, "--pgdata", self.folder / "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode:
            log = self.folder / "log"
            raise RuntimeError(f"pg_ctl {arguments[0]} failed:\n{done.stderr}{log.read_text() if log.exists() else ''}")


class Redis(Service):
    def __init__(self):
        self._server = program("redis-server")
        super().__init__()
        self._process = None
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        if self._process is None:
            options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--logfile", "log"]
            self._process = subprocess.Popen([self._server, *options], cwd=self.folder)
            wait_until(self._listening, what="Redis to start")

    def stop(self):
        """Stop as a crash would: everything in it is lost."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _listening(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"redis-server failed:\n{(self.folder / 'log').read_text()}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    with postgres.fresh() as url:
        yield url


@pytest.fixture
def redis():
    with Redis() as server:
        yield server
