"""The system checks: that the agents load, and that a model can use their tools."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.core.checks import CheckMessage, Error
from django.core.checks import Warning as Caution
from django.core.exceptions import ImproperlyConfigured
from django.utils.text import get_text_list

from agent import registry
from agent.agents import Agent
from agent.providers.catalogue import doubt_about
from agent.tools import Tool, advice


def check_agents(app_configs: object = None, **kwargs: Any) -> list[CheckMessage]:
    try:
        registry.agents()
    except ImproperlyConfigured as error:
        hint = "OKAYED_AGENTS names a Python file or a dotted module that defines at least one Agent at its top level."
        return [Error(str(error), hint=hint, id="agent.E001")]
    return []


def check_tools(app_configs: object = None, **kwargs: Any) -> list[CheckMessage]:
    try:
        agents, tools = registry.agents().values(), registry.tools().values()
    except ImproperlyConfigured:
        return []  # check_agents says why.
    return [*chain(*map(_of_tool, tools), *map(_of_agent, agents))]


def _of_tool(tool: Tool) -> Iterator[CheckMessage]:
    where = f"Tool {tool.name}"
    if not tool.description:
        hint = "Say what it does, when to use it and what it returns, in its docstring or in description=."
        yield Caution("It has no description, so a model must guess from its name.", hint, where, "agent.W001")
    if names := advice.undescribed_arguments(tool):
        hint = 'Give the meaning and an example, under "Args:" in the docstring or as "description" in the schema.'
        yield Caution(f"Nothing describes {get_text_list([*names], 'or')}.", hint, where, "agent.W002")


def _of_agent(agent: Agent) -> Iterator[CheckMessage]:
    where = f"Agent {agent.name}"
    if doubt := doubt_about(agent.model):
        hint = 'Write "openai:ID" for OpenAI, "openai-chat:ID" for a compatible server, or a Claude id with no prefix.'
        yield Caution(doubt, hint, where, "agent.W005")
    for names in advice.lookalikes(agent.tools):
        hint = "Merge them, or name each for what sets it apart, such as get_order and search_orders."
        yield Caution(f"{get_text_list([*names], 'and')} have near-identical names.", hint, where, "agent.W003")
    if len(agent.tools) > advice.MANY_TOOLS and not agent.tool_search:
        message = f"It has {len(agent.tools)} tools, and models choose less well among more than {advice.MANY_TOOLS}."
        yield Caution(message, "Set tool_search=True, or split it into several agents.", where, "agent.W004")
