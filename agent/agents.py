"""An agent: a model, its instructions and its tools."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from pydantic import BaseModel

from agent import controls
from agent.tools import DefinitionError, Tool
from agent.tools.errors import defining
from approvals import limits


@dataclass(frozen=True, eq=False)
class Agent:
    name: str
    system: str = ""
    tools: Sequence[Tool] = ()
    model: str = "claude-sonnet-5-6"
    max_turns: int = 8
    """Model calls per customer message."""
    max_tokens: int = 8192
    _: KW_ONLY
    tool_choice: str | Tool = "auto"
    """One of "auto", "any", "none", or a tool or its name. Only the first call after a customer message is forced."""
    parallel_calls: bool = True
    output: type[BaseModel] | None = None
    """The type of the final answer."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The provider's own request fields."""
    server_tools: Sequence[Mapping[str, Any]] = ()
    """The provider's own tool definitions. It runs them itself, so they cannot be gated."""
    tool_search: bool = False

    def __post_init__(self) -> None:
        with defining("Agent", self.name):
            self._check_settings()
            self._check_tools()
            controls.of(self)
        object.__setattr__(self, "tools", tuple(dict.fromkeys(self.tools)))

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    def _check_settings(self) -> None:
        name, model = self.name, self.model
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= limits.NAME_CHARS):
            raise DefinitionError(f"the name must be 1 to {limits.NAME_CHARS} printable characters.")
        if name != name.strip():
            raise DefinitionError("the name must not start or end with a space.")
        if not isinstance(self.system, str):
            raise DefinitionError(f"system must be text, not {type(self.system).__name__}.")
        if not isinstance(model, str) or model.split() != [model] or model.endswith(":"):
            raise DefinitionError(f"model must be a model id such as {Agent.model!r}, not {model!r}.")
        for option, value in (("max_turns", self.max_turns), ("max_tokens", self.max_tokens)):
            if type(value) is not int or value < 1:
                raise DefinitionError(f"{option} must be a whole number above 0, not {value!r}.")

    def _check_tools(self) -> None:
        if not isinstance(self.tools, list | tuple):
            raise DefinitionError(f"tools must be a list, not {self.tools!r}.")
        for tool in self.tools:
            if not isinstance(tool, Tool):
                raise DefinitionError(f"{getattr(tool, '__name__', tool)!r} is not a tool. Decorate it with @tool.")
            if self.tool(tool.name) is not tool:
                raise DefinitionError(f"two different tools are named {tool.name!r}. Rename one.")
