"""Gate any agent's tool calls with an Okayed server."""

from okayed_client.clients import AsyncOkayed, Okayed
from okayed_client.errors import Denied, OkayedError, Refused, ToolError, Unreachable
from okayed_client.request import Request
from okayed_client.scopes import current_request

__all__ = [
    "AsyncOkayed",
    "Denied",
    "Okayed",
    "OkayedError",
    "Refused",
    "Request",
    "ToolError",
    "Unreachable",
    "current_request",
]
