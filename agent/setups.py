"""Freeze an agent's model, prompt and tool definitions for a new run."""

import hashlib
from functools import lru_cache

from agent.agents import Agent
from agent.providers import provider_for
from approvals.values import Json, dumps


@lru_cache(maxsize=256)
def setup_fields(agent: Agent) -> Json:
    fields = {
        "model": agent.model,
        "system": agent.system,
        "tools": provider_for(agent.model).define(agent.tools),
        "tool_names": [tool.name for tool in agent.tools],
        "max_tokens": agent.max_tokens,
        "max_turns": agent.max_turns,
    }
    return fields | {"digest": hashlib.sha256(dumps(fields).encode()).hexdigest()}
