"""Okayed: a human approval gate for AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.agents import Agent
    from agent.tools import Context, Tool, ToolError, tool
    from approvals.money import Money

__all__ = ["Agent", "Context", "Money", "Tool", "ToolError", "tool"]

# Imported on first use, so that a command which needs no tools does not wait for pydantic.
_MODULES = {
    "Agent": "agent.agents",
    "Context": "agent.tools",
    "Money": "approvals.money",
    "Tool": "agent.tools",
    "ToolError": "agent.tools",
    "tool": "agent.tools",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
