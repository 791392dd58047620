"""The system check that the agents load."""

from typing import Any

from django.core.checks import CheckMessage, Error
from django.core.exceptions import ImproperlyConfigured

from agent import registry


def check_agents(app_configs: object = None, **kwargs: Any) -> list[CheckMessage]:
    try:
        registry.agents()
    except ImproperlyConfigured as error:
        hint = "OKAYED_AGENTS names a Python file or a dotted module that defines at least one Agent at its top level."
        return [Error(str(error), hint=hint, id="agent.E001")]
    return []
