"""Freeze an agent's model, prompt, controls and tool definitions for a new run."""

import hashlib
from collections.abc import Collection
from functools import lru_cache

from agent import controls, search
from agent.agents import Agent
from agent.providers import provider_for
from approvals.errors import Invalid
from approvals.limits import NAME_CHARS
from approvals.values import Json, dumps


def setup_fields(agent: Agent, only: Collection[str] | None = None) -> Json:
    """With `only`, of just those tools. Their order is the agent's, so that equal subsets share a Setup."""
    names = frozenset(tool.name for tool in agent.tools)
    if only is None:
        return _fields(agent, names)
    if (unknown := next((name for name in only if name not in names), None)) is not None:
        raise Invalid(f"The agent {agent.name!r} has no tool named {unknown[:NAME_CHARS]!r}.")
    return _fields(agent, frozenset(only))


@lru_cache(maxsize=256)
def _fields(agent: Agent, names: frozenset[str]) -> Json:
    tools = [tool for tool in agent.tools if tool.name in names]
    chosen = controls.of(agent)
    if chosen["tool"] and chosen["tool"] not in names:
        raise Invalid(f"The tools must include {chosen['tool']!r}, which this agent always calls first.")
    if chosen["tool_choice"] == "any" and not (tools or agent.server_tools):
        raise Invalid("The tools cannot be empty, because this agent always calls one first.")
    searched = tools if agent.tool_search else []
    fields = {
        "model": agent.model,
        "system": agent.system,
        "tools": provider_for(agent.model).define([search.SEARCH, search.CALL] if searched else tools),
        "tool_names": [tool.name for tool in tools],
        "catalogue": [
            {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema} for tool in searched
        ],
        "controls": chosen,
        "max_tokens": agent.max_tokens,
        "max_turns": agent.max_turns,
    }
    return fields | {"digest": hashlib.sha256(dumps(fields).encode()).hexdigest()}
