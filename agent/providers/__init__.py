"""Model providers, behind one small interface."""

from functools import cache

from django.utils.module_loading import import_string

from agent.providers.base import Provider


@cache
def provider_for(model: str) -> Provider:
    # By name, because an SDK takes a second to import and most commands need none.
    provider: Provider = import_string("agent.providers.claude.Claude")()
    return provider
