"""Loads the agents that OKAYED_AGENTS names, once."""

import sys
import threading
import traceback
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import MappingProxyType, ModuleType
from typing import TypeVar

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from agent.agents import Agent
from agent.tools import DefinitionError, Tool
from approvals.errors import Invalid
from approvals.limits import NAME_CHARS

T = TypeVar("T", Agent, Tool)

# Worker threads ask at the same moment, and the user's module must run only once.
_loading = threading.RLock()


def agents() -> Mapping[str, Agent]:
    with _loading:
        return _load(str(settings.OKAYED_AGENTS))[0]


def agent_named(name: str) -> Agent:
    if (agent := agents().get(name)) is None:
        known = ", ".join(agents()) or "none, since OKAYED_AGENTS is not set"
        raise Invalid(f"There is no agent named {name[:NAME_CHARS]!r}. The agents are: {known}.")
    return agent


def tools() -> Mapping[str, Tool]:
    with _loading:
        return _load(str(settings.OKAYED_AGENTS))[1]


@cache
def _load(source: str) -> tuple[Mapping[str, Agent], Mapping[str, Tool]]:
    found = _agents_in(source) if source else []
    return _by_name(found, "agents"), _by_name((tool for agent in found for tool in agent.tools), "tools")


def _by_name(items: Iterable[T], kind: str) -> Mapping[str, T]:
    named: dict[str, T] = {}
    for item in items:
        if named.setdefault(item.name, item) is not item:
            raise ImproperlyConfigured(f"OKAYED_AGENTS: two different {kind} are named {item.name!r}. Rename one.")
    return MappingProxyType(named)


def _agents_in(source: str) -> list[Agent]:
    is_file = source.endswith(".py") or not all(part.isidentifier() for part in source.split("."))
    path = Path(source).expanduser().resolve()
    if is_file and not (path.is_file() and path.suffix == ".py"):
        raise ImproperlyConfigured(f"OKAYED_AGENTS: there is no Python file at {path}.")
    folder = path.parent if is_file else Path.cwd()
    # Last, so that the user's own agent.py cannot shadow a package of ours.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        module = _import_file(path) if is_file else import_module(source)
    except (Exception, SystemExit) as error:
        raise ImproperlyConfigured(f"OKAYED_AGENTS: {_describe(error, source, folder)}") from error
    # type(), because isinstance() would wake any lazy object in the module.
    found = [value for value in vars(module).values() if issubclass(type(value), Agent)]
    if not found:
        where = getattr(module, "__file__", None) or source
        raise ImproperlyConfigured(
            f'OKAYED_AGENTS: {where} defines no Agent. Add one: support = Agent(name="support").'
        )
    return found


def _import_file(path: Path) -> ModuleType:
    # Under its own name where that leads to this file, so that a sibling which imports it does not run it again.
    own = find_spec(path.stem) if path.stem.isidentifier() and path.stem != "__main__" else None
    if own and own.origin and Path(own.origin).resolve() == path:
        return import_module(path.stem)
    loader = SourceFileLoader("_okayed_agents", str(path))
    module = sys.modules[loader.name] = module_from_spec(ModuleSpec(loader.name, loader, origin=loader.path))
    module.__file__ = loader.path
    loader.exec_module(module)
    return module


def _describe(error: BaseException, source: str, folder: Path) -> str:
    """One line that points at the user's code."""
    if isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(f"{error.name}."):
        return f"there is no module named {source!r}. For a file, give its path, ending in .py."
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    cause = str(error) if isinstance(error, DefinitionError) else f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    modules = [frame for frame in frames if frame.name == "<module>"]
    own = [
        frame
        for frame in modules
        if Path(frame.filename).is_relative_to(folder) and "site-packages" not in frame.filename
    ]
    frame = (own or modules or frames)[-1]
    return f"{frame.filename}, line {frame.lineno}: {' '.join(cause.split())}"
