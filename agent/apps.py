"""Registers the runner's system checks."""

from django.apps import AppConfig
from django.core import checks

from agent.checks import check_agents


class AgentConfig(AppConfig):
    name = "agent"

    def ready(self) -> None:
        checks.register(check_agents)
