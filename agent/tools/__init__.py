"""Tools: how they are defined, and how a call's arguments are checked."""

from agent.tools.context import Context, Turn
from agent.tools.definition import Tool, tool
from agent.tools.errors import DefinitionError, ToolError
from agent.tools.options import RateLimit

__all__ = ["Context", "DefinitionError", "RateLimit", "Tool", "ToolError", "Turn", "tool"]
