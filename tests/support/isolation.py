"""A pytest plugin that cuts the tests off from real data and real models, before Django reads its settings."""

import os
import socket
import tempfile

import pytest

AMBIENT = ("OKAYED_", "ANTHROPIC_", "OPENAI_", "LANGCHAIN_", "LANGSMITH_", "DATABASE_URL", "REDIS_URL", "CELERY_", "PG")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run the database tests on a throwaway PostgreSQL")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config):
    for name in list(os.environ):
        if name.startswith(AMBIENT) or name.lower().endswith("_proxy"):
            del os.environ[name]

    home = tempfile.TemporaryDirectory(prefix="okayed-test-")
    early_config.add_cleanup(home.cleanup)
    os.environ["OKAYED_HOME"] = home.name

    # Bound but never listening: nobody else can take the port, and every connection to it is refused.
    dead_end = socket.socket()
    early_config.add_cleanup(dead_end.close)
    dead_end.bind(("127.0.0.1", 0))
    nowhere = f"127.0.0.1:{dead_end.getsockname()[1]}"
    os.environ["ANTHROPIC_BASE_URL"] = os.environ["OPENAI_BASE_URL"] = f"http://{nowhere}"
    os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "true"  # Its traces go to OpenAI, whatever the base URL.

    if early_config.known_args_namespace.postgres:
        # This selects the backend. The address is filled in when a test first needs the database.
        os.environ["DATABASE_URL"] = f"postgresql://{nowhere}/unstarted"
    return (yield)
