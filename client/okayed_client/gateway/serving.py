"""The MCP server that the host sees."""

import signal
import sys
from typing import Any

import anyio
from mcp import Client, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from okayed_client.gateway import upstream
from okayed_client.gateway.calls import Calls
from okayed_client.gateway.options import Options

Context = ServerRequestContext[Any]
Page = types.PaginatedRequestParams


class Changes:
    """Tells the host that the tools changed, in the way of its protocol version."""

    def __init__(self) -> None:
        self.subscribers = InMemorySubscriptionBus()
        self._older_host: ServerSession | None = None

    def listed_by(self, context: Context) -> None:
        if context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            self._older_host = context.session

    async def announce(self) -> None:
        await self.subscribers.publish(ToolsListChanged())
        if self._older_host:
            await self._older_host.send_tool_list_changed()


def run(options: Options) -> None:
    try:
        anyio.run(_serve, options)
    except ExceptionGroup as group:
        raise upstream.cause(group) from None


async def _serve(options: Options) -> None:
    changes = Changes()
    async with upstream.connect(options, changes.announce) as client:
        server = _mirror(client, Calls(client, options), changes)
        if options.resources_and_prompts:
            _pass_resources_and_prompts(server, client)
        greeting = server.create_initialization_options(NotificationOptions(tools_changed=True))
        stopped_by: list[int] = []
        async with stdio_server() as (reading, writing):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_watch_signals, stopped_by, session := anyio.CancelScope())
                with session:
                    await server.run(reading, writing, greeting)
                tasks.cancel_scope.cancel()
            for number in stopped_by:
                # Every call is settled. The thread that reads stdin cannot be cancelled, so end by the signal.
                signal.signal(number, signal.SIG_DFL)
                signal.raise_signal(number)


async def _watch_signals(received: list[int], session: anyio.CancelScope) -> None:
    if sys.platform != "win32":
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async for number in signals:
                received.append(number)
                session.cancel()


def _mirror(client: Client, calls: Calls, changes: Changes) -> Server[Any]:
    async def list_tools(context: Context, page: Page | None) -> types.ListToolsResult:
        changes.listed_by(context)
        return await client.list_tools(cursor=page.cursor if page else None)

    identity = client.server_info or types.Implementation(name="okayed-mcp", version="")
    return Server(
        identity.name,
        version=identity.version,
        title=identity.title,
        description=identity.description,
        website_url=identity.website_url,
        icons=identity.icons,
        instructions=client.instructions,
        on_list_tools=list_tools,
        on_call_tool=calls.handle,
        on_subscriptions_listen=ListenHandler(changes.subscribers),
    )


def _pass_resources_and_prompts(server: Server[Any], client: Client) -> None:
    handle = server.add_request_handler
    if client.server_capabilities.resources:
        handle("resources/list", Page, lambda _, page: client.list_resources(cursor=page.cursor))
        handle("resources/templates/list", Page, lambda _, page: client.list_resource_templates(cursor=page.cursor))
        handle("resources/read", types.ReadResourceRequestParams, lambda _, asked: client.read_resource(asked.uri))
    if client.server_capabilities.prompts:
        handle("prompts/list", Page, lambda _, page: client.list_prompts(cursor=page.cursor))
        handle("prompts/get", types.GetPromptRequestParams, lambda _, to: client.get_prompt(to.name, to.arguments))
