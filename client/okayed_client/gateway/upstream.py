"""The MCP server behind the gateway."""

import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import anyio
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.oauth import BearerAuth
from mcp.client.session import IncomingMessage
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost

from okayed_client.gateway.options import Options, SetupError

MAX_PAGES = 1000
START_SECONDS = 120
RELISTEN_SECONDS = 5


@asynccontextmanager
async def connect(options: Options, tools_changed: Callable[[], Awaitable[None]]) -> AsyncIterator[Client]:
    async def hear(message: IncomingMessage) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            await tools_changed()

    token = os.environ.get("OKAYED_MCP_TOKEN", "").strip()
    async with AsyncExitStack() as stack:
        deadline = stack.enter_context(anyio.move_on_after(START_SECONDS))
        try:
            client = Client(
                options.url or _process(options.server),
                auth=BearerAuth(token) if options.url and token else None,
                keep_open_on_network_error=bool(options.url),
                message_handler=hear,
                cache=None,
                validate_tool_results=False,  # The host judges a result. By then the call has run.
            )
            await stack.enter_async_context(client)
        except Exception as error:
            # A URL or an argument may hold a secret, and hosts log this line.
            failed = "connect to the MCP server" if options.url else f"start {options.server[0]} as an MCP server"
            raise SetupError(f"could not {failed}: {describe(error)}") from error
        deadline.deadline = float("inf")
        tasks = await stack.enter_async_context(anyio.create_task_group())
        tasks.start_soon(_subscribe, client)
        yield client
        tasks.cancel_scope.cancel()
    if deadline.cancelled_caught:
        raise SetupError(f"the MCP server did not answer within {START_SECONDS} seconds")


async def offers(client: Client, tool: str) -> bool:
    """Whether the server lists this tool now. Raises `MCPError` if the server is gone."""
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        if any(listed.name == tool for listed in page.tools):
            return True
        if not (cursor := page.next_cursor):
            break
    return False


def cause(error: BaseException) -> BaseException:
    """The error itself, out of the groups that nested tasks wrap it in."""
    return cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def describe(error: BaseException) -> str:
    """One line, without any address: its path or query may hold a secret."""
    return (
        re.sub(r"https?://[^\s'\"]+", "[address]", " ".join(str(cause(error)).split())) or type(cause(error)).__name__
    )


def _process(command: list[str]) -> StdioServerParameters:
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("OKAYED_")}
    return StdioServerParameters(command=command[0], args=command[1:], env=environment)


async def _subscribe(client: Client) -> None:
    """Older servers announce changes unasked, newer ones to a subscriber. Both reach the message handler."""
    if not ((tools := client.server_capabilities.tools) and tools.list_changed):
        return
    with suppress(ListenNotSupportedError):
        while True:
            with suppress(MCPError, SubscriptionLost):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        pass
            await anyio.sleep(RELISTEN_SECONDS)
