"""Model providers, behind one small interface."""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from agent.providers.catalogue import locate

if TYPE_CHECKING:
    from agent.providers.base import Provider


@cache
def provider_for(model: str) -> "Provider":
    # By name, because an SDK takes a second to import and most commands need none.
    provider: Provider = resolve_name(locate(model)[0].provider)()
    return provider
