"""An agent's say in how its model uses tools and answers: checked, and in the form that a Setup keeps."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from agent.providers.catalogue import problem_with
from agent.search_tools import CALL, SEARCH
from agent.tools import DefinitionError, Tool
from approvals.values import Json, dumps

if TYPE_CHECKING:
    from agent.agents import Agent

_MODES = ("auto", "any", "none")


def of(agent: "Agent") -> Json:
    """Raises DefinitionError."""
    for option, value in (("parallel_calls", agent.parallel_calls), ("tool_search", agent.tool_search)):
        if not isinstance(value, bool):
            raise DefinitionError(f"{option} must be True or False, not {value!r}.")
    if agent.tool_search:
        _check_search(agent)
    forced, options, server_tools = _forced_tool(agent), _plain("options", agent.options), _server_tools(agent)
    if problem := problem_with(agent.model, options, server_tools):
        raise DefinitionError(problem)
    return {
        "tool_choice": "tool" if forced else agent.tool_choice,
        "tool": forced,
        "parallel": agent.parallel_calls,
        "output": None if agent.output is None else output_schema(agent.output),
        "options": options,
        "server_tools": server_tools,
    }


def output_schema(model: object) -> Json:
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise DefinitionError(f"output must be a Pydantic model class, not {model!r}.")
    try:
        schema: Json = json.loads(dumps(model.model_json_schema()))
    except Exception as error:  # pydantic has no one class for a type that it cannot use
        cause = str(error).partition("\n")[0].rstrip(".")
        raise DefinitionError(f"output {model.__name__} has no JSON Schema: {cause}.") from error
    if "$ref" in schema:  # A recursive model. Providers want the object itself at the top.
        schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
    if schema.get("type") != "object":
        raise DefinitionError(f"output {model.__name__} must describe an object. Put the value in a field.")
    return schema


def _check_search(agent: "Agent") -> None:
    if not agent.tools:
        raise DefinitionError("tool_search needs tools to search.")
    for name in (SEARCH.name, CALL.name):
        if agent.tool(name):
            raise DefinitionError(f"tool_search uses the name {name!r} itself. Rename your tool.")


def _forced_tool(agent: "Agent") -> str | None:
    choice = agent.tool_choice
    if choice == "any" and not (agent.tools or agent.server_tools):
        raise DefinitionError('tool_choice="any" needs at least one tool.')
    if choice in _MODES:
        return None
    tool = choice if isinstance(choice, Tool) else agent.tool(choice)
    if tool is None or tool not in agent.tools:
        raise DefinitionError(f'tool_choice must be "auto", "any", "none" or one of its tools, not {choice!r}.')
    if agent.tool_search:
        raise DefinitionError(f"tool_choice cannot force {tool.name!r}, because tool_search hides it from the model.")
    return tool.name


def _server_tools(agent: "Agent") -> list[Json]:
    if not isinstance(agent.server_tools, list | tuple):
        raise DefinitionError(f"server_tools must be a list, not {agent.server_tools!r}.")
    definitions = [_plain("each of server_tools", definition) for definition in agent.server_tools]
    for definition in definitions:
        if definition.get("type") in (None, "custom", "function"):
            raise DefinitionError('each of server_tools needs the "type" of a provider\'s tool. Yours go in tools.')
        if agent.tool(name := definition.get("name", "")):
            raise DefinitionError(f"a tool and a server tool are both named {name!r}. Rename your tool.")
    return definitions


def _plain(option: str, value: Any) -> Json:
    if not isinstance(value, Mapping):
        raise DefinitionError(f"{option} must be a dict, not {type(value).__name__}.")
    try:
        copy: Json = json.loads(dumps(dict(value)))
    except (TypeError, ValueError) as error:
        raise DefinitionError(f"{option} must be plain JSON: {error}.") from None
    return copy
