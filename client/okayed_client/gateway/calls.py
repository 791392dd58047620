"""One tool call through the gate: submit, wait, claim, run, report."""

import json
import logging
import math
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any
from uuid import uuid4

import anyio
from mcp import Client, MCPError, types
from mcp.server import ServerRequestContext

from okayed_client import AsyncOkayed, Denied, OkayedError, Refused, Request, Unreachable, flows
from okayed_client.gateway.options import Options
from okayed_client.gateway.progress import Progress
from okayed_client.gateway.upstream import describe, offers

logger = logging.getLogger("okayed-mcp")

SUBMIT_RETRY_SECONDS = 2


class Unavailable(Exception):
    """The MCP server cannot take the call."""


class Patient(AsyncOkayed):
    async def obtain(self, request: Request) -> Request:
        """The first half of `execute`: wait and claim. Cancelling withdraws the request."""
        return await self._server.arun(flows.obtain(self._api, request, math.inf))


class Calls:
    def __init__(self, upstream: Client, options: Options) -> None:
        # A new call fails fast when Okayed is down. One that has been submitted outlasts a restart.
        self._brisk = AsyncOkayed(retry_for=SUBMIT_RETRY_SECONDS)
        self._patient = Patient()
        self._upstream = upstream
        self._options = options
        self._conversation = f"mcp-{uuid4()}"

    async def handle(self, host: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        """The host's cancelling or leaving arrives here as a cancellation."""
        progress = Progress(host.session)
        try:
            await self._require(call.name)
            with anyio.CancelScope(shield=True):  # Without the answer there would be no id to withdraw.
                request = await self._brisk.submit(
                    self._options.prefix + call.name,
                    call.arguments or {},
                    customer=self._options.customer,
                    conversation=self._conversation,
                )
            request = await self._claim(request, progress)
        except Denied as denial:
            return _failure(str(denial))
        except (OkayedError, Unavailable) as error:
            return _not_run(error)
        with anyio.CancelScope(shield=True):  # Stopping halfway would leave nobody knowing what happened.
            ok, result = await self._run(request, call.name, progress)
            await self._report(request, ok, result)
        if request.amendment:
            result.content = [types.TextContent(text=request.amendment), *result.content]
        return result

    async def _require(self, tool: str) -> None:
        """Spend no reviewer's time on a call that cannot run."""
        try:
            offered = await offers(self._upstream, tool)
        except MCPError as error:
            raise Unavailable(f"The MCP server is not answering: {describe(error)}") from error
        if not offered:
            raise Unavailable(f"The MCP server has no tool named {tool!r}.")

    async def _claim(self, request: Request, progress: Progress) -> Request:
        try:
            with progress.beating("Waiting for approval in Okayed."):
                return await self._patient.obtain(request)
        except (Unreachable, Refused):
            with anyio.CancelScope(shield=True), suppress(OkayedError):
                await self._brisk.withdraw(request)
            raise

    async def _run(self, request: Request, tool: str, progress: Progress) -> tuple[bool | None, types.CallToolResult]:
        """The outcome to report, and the result for the host."""
        try:
            await self._require(tool)  # The server may have died during the wait.
            result = await self._upstream.call_tool(tool, request.arguments, progress_callback=progress.relay)
        except Unavailable as error:
            return False, _not_run(error)
        except Exception as error:
            return None, _failure(
                f"The MCP server failed during the call: {describe(error)}. "
                "The call may have taken effect. Do not repeat it until that has been checked."
            )
        if not result.is_error:
            return True, result
        # An error result does not say how far the tool got, unless the operator vouches for it.
        safe = any(fnmatchcase(tool, pattern) for pattern in self._options.safe_errors)
        return (False if safe else None), result

    async def _report(self, request: Request, ok: bool | None, result: types.CallToolResult) -> None:
        try:
            await self._patient.report(request, ok=ok, result=_summary(result))
        except OkayedError as error:
            logger.warning("The outcome of request %s was not recorded: %s", request.id, error)


def _not_run(error: Exception) -> types.CallToolResult:
    return _failure(f"The call did not run. {error}")


def _failure(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def _summary(result: types.CallToolResult) -> str:
    """The result as the log keeps it. Images and files are only named."""
    parts = [part.text if isinstance(part, types.TextContent) else f"[{part.type}]" for part in result.content]
    if not parts and result.structured_content is not None:
        parts = [json.dumps(result.structured_content, ensure_ascii=False)]
    return "\n".join(parts)
