"""The commands, run as real processes."""

import hashlib
import re
import socket
import stat
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.services import free_port
from tests.support.stack import PASSWORD

ADD_ANN = ("adduser", "ann", "--role", "reviewer")


def refusal(stack, *arguments, **env):
    """Run a command that must fail, and give its one line."""
    done = stack.run(*arguments, check=False, env=env)
    assert done.returncode
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def test_help_and_version_touch_no_data(embedded_stack):
    listed = re.findall(r"^  (\w+) +\w", embedded_stack.run("--help").stdout, re.MULTILINE)

    assert {"demo", "serve", "worker", "adduser", "addkey", "audit"} <= set(listed)
    assert embedded_stack.run("--version").stdout == f"okayed {version('okayed')}\n"
    assert not embedded_stack.home.exists()


def test_manage_py_is_the_same_command(embedded_stack):
    manage = subprocess.check_output([sys.executable, Path(__file__).parents[1] / "manage.py", "--help"], text=True)

    assert manage == embedded_stack.run("--help").stdout


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["serv"], {}, "Did you mean serve?"),
        (["serve", "--port", "70000"], {}, "from 1 to 65535"),
        (["migrate", "--colour"], {}, "unrecognized arguments: --colour"),
        (["adduser", "ann", "--role", "boss"], {}, "invalid choice: 'boss'"),
        (["worker"], {}, "needs REDIS_URL"),
        (["serve"], {"OKAYED_WORKER_THREADS": "many"}, "OKAYED_WORKER_THREADS must be a whole number"),
        (["serve"], {"OKAYED_URL": "approvals.test"}, "OKAYED_URL must look like"),
        (["serve"], {"DATABASE_URL": "postgresql://127.0.0.1:port/x"}, "DATABASE_URL has a malformed host or port"),
        (["serve"], {"OKAYED_SIGNING_KEY": "hunter2"}, "64 hex digits"),
        (["serve"], {"OKAYED_AGENTS": "missing.py"}, "there is no Python file at"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(embedded_stack, arguments, env, cause):
    assert cause in refusal(embedded_stack, *arguments, **env)


def test_a_refused_person_or_key_is_explained(embedded_stack):
    assert "Set OKAYED_PASSWORD" in refusal(embedded_stack, *ADD_ANN)
    assert "too short" in refusal(embedded_stack, *ADD_ANN, OKAYED_PASSWORD="x7!")
    assert "no user named ann" in refusal(embedded_stack, "addkey", "ann", "--scope", "review")

    added = embedded_stack.run(*ADD_ANN, "--group=finance", "--email=ann@shop.test", env={"OKAYED_PASSWORD": PASSWORD})

    assert added.stdout == "Added ann as reviewer, in finance.\n"
    assert "is taken" in refusal(embedded_stack, *ADD_ANN, OKAYED_PASSWORD=PASSWORD)


def test_the_data_folder_is_private_and_holds_only_the_hash_of_a_key(embedded_stack):
    (key,) = embedded_stack.run("addkey", "shop", "--scope", "agent").stdout.splitlines()
    embedded_stack.start()

    files = list(embedded_stack.home.iterdir())
    assert {"secret.key", "signing.key", "okayed.sqlite3", "okayed.sqlite3-wal"} <= {file.name for file in files}
    assert [path for path in [embedded_stack.home, *files] if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    stored = b"".join(file.read_bytes() for file in files)
    assert hashlib.sha256(key.encode()).hexdigest().encode() in stored
    assert key.encode() not in stored


def test_commands_that_start_together_on_an_empty_folder_all_succeed(embedded_stack):
    commands = [embedded_stack.spawn("addkey", name, "--scope", "agent") for name in ("a", "b", "c")]

    assert [command.wait() for command in commands] == [0, 0, 0]


def test_a_process_with_another_signing_key_refuses_to_start(stack):
    stack.add_key("shop", "agent")

    for command in ["serve", "worker"] if stack.distributed else ["serve"]:
        assert "signing key is not the one" in refusal(stack, command, OKAYED_SIGNING_KEY="ab" * 32)


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_distributed_process_refuses_an_unmigrated_database(distributed_stack, command):
    assert "Run `okayed migrate`" in refusal(distributed_stack, command)


@pytest.mark.parametrize("command", ["serve", "migrate"])
def test_an_unreachable_database_is_named_without_its_password(embedded_stack, command):
    line = refusal(embedded_stack, command, DATABASE_URL=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/okayed")

    assert "Cannot reach the database" in line
    assert "hunter2" not in line


def test_a_port_in_use_is_named(embedded_stack):
    with socket.create_server(("127.0.0.1", embedded_stack.port)):
        line = refusal(embedded_stack, "serve", "--port", embedded_stack.port)

    assert f"port {embedded_stack.port}: Address already in use" in line
