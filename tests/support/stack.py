"""Okayed as real processes, started and spoken to as a user would."""

import itertools
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.services import free_port, wait_until

PASSWORD = "plum-tractor-window-42"
INSTALLED = Path(sys.executable).with_name("okayed")


class Api(httpx2.Client):
    """Plain `get` and `post` give the response; the named methods expect success and give its JSON."""

    def __init__(self, url, key):
        super().__init__(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {key}"}, timeout=70)

    def read(self, path, **query):
        return _json(self.get(path, params=query))

    def write(self, path, **body):
        return _json(self.post(path, json=body))

    def wait_for(self, path, status):
        """Wait until the run or the request at `path` has this status."""
        return wait_until(
            lambda: (item := self.read(path))["status"] == status and item, what=f"{path} to be {status}", timeout=60
        )

    def decide(self, request, decision, **body):
        path = f"/requests/{request['id']}/decision"
        return self.write(path, decision=decision, revision=request["revision"], **body)


def _json(response):
    assert response.is_success, f"{response.url} answered {response.status_code}: {response.text}"
    return response.json()


class Stack:
    """Embedded, or distributed when given both URLs. The options are attributes too, read as each process starts.

    Processes inherit the test's environment, so they talk to the `model` fixture's server if the test has it.
    """

    def __init__(self, folder, *, database_url="", redis_url="", agents="", env=(), workers=1, executable=INSTALLED):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.database_url = database_url
        self.redis_url = redis_url
        self.agents = agents
        self.env = dict(env)
        self.workers = workers
        self.executable = executable
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.server = None
        self.processes = []
        self._migrated = False
        self._numbers = itertools.count(1)
        self._clients = ExitStack()
        (self.folder / "logs").mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._clients.close()
        self.kill_all()

    @property
    def distributed(self):
        return bool(self.redis_url)

    def run(self, *arguments, check=True, env=(), stdin=""):
        """Run `okayed ARGUMENTS` to its end."""
        done = subprocess.run(
            **self._invocation(arguments, env), input=stdin, capture_output=True, text=True, timeout=90, check=False
        )
        assert not (check and done.returncode), f"okayed {arguments} failed:\n{done.stdout}{done.stderr}"
        return done

    def migrate(self):
        if not self._migrated:
            self.run("migrate")
            self._migrated = True

    def add_user(self, name, *roles, groups=(), password=PASSWORD):
        """Add a user, by default a reviewer, and return the password."""
        self.migrate()
        options = [*(f"--role={role}" for role in roles or ["reviewer"]), *(f"--group={group}" for group in groups)]
        self.run("adduser", name, *options, env={"OKAYED_PASSWORD": password})
        return password

    def add_key(self, name, scope):
        self.migrate()
        return self.run("addkey", name, "--scope", scope).stdout.strip()

    def api(self, key):
        return self._clients.enter_context(Api(self.url, key))

    def start(self, command="serve"):
        """Start `serve` or `demo`, with workers if distributed. After `kill_all`, this restarts on the same port."""
        if self.distributed:
            self.migrate()
            for _ in range(self.workers):
                self.spawn("worker")
        self.start_server(command)
        return self

    def start_server(self, command="serve"):
        self.server = self.spawn(command, "--port", self.port)
        with httpx2.Client(base_url=self.url) as http:
            wait_until(lambda: self._healthy(http), what=f"{self.url}/healthz", timeout=60)
        self._migrated |= command == "serve"

    def spawn(self, *arguments):
        """Start `okayed ARGUMENTS` in the background, in a process group of its own."""
        with (self.folder / "logs" / f"{next(self._numbers):03}-{arguments[0]}").open("w") as log:
            process = subprocess.Popen(
                **self._invocation(arguments), stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        process.log = Path(log.name)
        self.processes.append(process)
        return process

    def kill(self, *processes):
        """SIGKILL these processes and their children."""
        for process in processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        for process in processes:
            process.wait()
            self.processes.remove(process)

    def kill_all(self):
        self.kill(*self.processes)

    def logs(self):
        files = sorted((self.folder / "logs").iterdir())
        return "\n".join(f"--- {file.name}\n{file.read_text(errors='replace')}" for file in files)

    def _healthy(self, http):
        for process in self.processes:
            assert process.poll() is None, f"{process.args} exited with {process.returncode}:\n{self.logs()}"
        with suppress(httpx2.TransportError):
            return http.get("/healthz").status_code == 200
        return False

    def _invocation(self, arguments, env=()):
        own = {
            "DJANGO_SETTINGS_MODULE": "",
            "DJANGO_ALLOW_ASYNC_UNSAFE": "",
            "PYTHONUNBUFFERED": "1",
            "OKAYED_HOME": self.home,
            "OKAYED_AGENTS": self.agents,
            "DATABASE_URL": self.database_url,
            "REDIS_URL": self.redis_url,
            "XDG_DATA_HOME": self.folder,
        }
        merged = {**os.environ, **own, **self.env, **dict(env)}
        return {
            "args": [self.executable, *map(str, arguments)],
            "cwd": self.folder,
            "env": {name: str(value) for name, value in merged.items() if value != ""},
        }


@pytest.fixture
def embedded_stack(tmp_path):
    with Stack(tmp_path / "embedded") as stack:
        yield stack


@pytest.fixture
def distributed_stack(tmp_path, postgres_url, redis):
    with Stack(tmp_path / "distributed", database_url=postgres_url, redis_url=redis.url) as stack:
        yield stack


@pytest.fixture(params=["embedded", pytest.param("distributed", marks=[pytest.mark.postgres, pytest.mark.redis])])
def stack(request):
    """A stack that is not started yet, in each of the two ways to run."""
    return request.getfixturevalue(f"{request.param}_stack")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for stack in {value for value in (getattr(item, "funcargs", None) or {}).values() if isinstance(value, Stack)}:
            report.sections.append(("Logs of the stack", stack.logs()))
    return report
