"""Loading the agents that OKAYED_AGENTS names."""

import sys

import pytest

from agent import registry
from agent.checks import check_agents

HEAD = "from okayed import Agent, tool\n"
PING = HEAD + "def ping(): ...\n"


@pytest.fixture
def serve(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def serve(text, name="agent.py"):
        (tmp_path / name).write_text(text)
        settings.OKAYED_AGENTS = str(tmp_path / name)

    return serve


def test_no_setting_gives_no_agents(settings):
    settings.OKAYED_AGENTS = ""
    assert (dict(registry.agents()), dict(registry.tools()), check_agents()) == ({}, {}, [])


def test_a_file_named_like_our_package_loads_once_and_imports_its_siblings(serve, tmp_path):
    (tmp_path / "registry_sibling.py").write_text(PING + "ping = tool(ping)")
    serve(HEAD + "from registry_sibling import ping\na = same = Agent('a', tools=[ping])\nb = Agent('b', tools=[ping])")
    assert (list(registry.agents()), list(registry.tools())) == (["a", "b"], ["ping"])
    assert registry.agents()["a"].tool("ping") is registry.tools()["ping"]
    assert registry.agents() is registry.agents()
    assert hasattr(sys.modules["agent"], "registry")


def test_a_file_is_the_same_module_when_imported_by_name(serve):
    serve(HEAD + "a = Agent('a')", "registry_own.py")
    assert registry.agents()["a"] is __import__("registry_own").a


def test_a_dotted_module_is_found_in_the_working_directory(serve, settings, tmp_path, monkeypatch):
    (tmp_path / "registry_shop").mkdir()
    serve(HEAD + "a = Agent('a')", "registry_shop/bots.py")
    monkeypatch.chdir(tmp_path)
    settings.OKAYED_AGENTS = "registry_shop.bots"
    assert list(registry.agents()) == ["a"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "agent.py defines no Agent"),
        ("\ndef (", "agent.py, line 2: SyntaxError"),
        ("\nimport not_installed", "agent.py, line 2: ModuleNotFoundError"),
        ("raise ValueError('two\\nlines')", "agent.py, line 1: ValueError: two lines"),
        ("raise SystemExit(3)", "agent.py, line 1: SystemExit"),
        (PING + "tool(ping, subject='x')", "agent.py, line 3: Tool 'ping': subject names 'x'"),
        (HEAD + "a, b = Agent('a'), Agent('a')", "two different agents are named 'a'"),
        (PING + "a, b = (Agent(n, tools=[tool(ping)]) for n in 'ab')", "two different tools are named 'ping'"),
    ],
)
def test_a_broken_file_is_one_line_of_the_system_check(serve, text, cause):
    serve(text)
    [error] = check_agents()
    assert cause in error.msg
    assert "\n" not in error.msg
    assert error.is_serious()
    assert error.hint


@pytest.mark.parametrize(("source", "cause"), [("gone/bots.py", "no Python file at"), ("gone.bots", "no module named")])
def test_a_missing_source_is_named(settings, source, cause):
    settings.OKAYED_AGENTS = source
    [error] = check_agents()
    assert cause in error.msg
    assert source in error.msg
