"""A real MCP server for the gateway to front: `python mcp_server.py LEDGER [PORT]`. Payments go into LEDGER."""

import os
import sys
from pathlib import Path

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations


async def two_tools_a_page(context, call_next):
    result = await call_next(context)
    if context.method == "tools/list":
        start = int((context.params or {}).get("cursor") or 0)
        more = {"nextCursor": str(start + 2)} if start + 2 < len(result["tools"]) else {}
        return result | {"tools": result["tools"][start : start + 2]} | more
    return result


server = MCPServer("bank", instructions="Amounts are in cents.", middleware=[two_tools_a_page], log_level="ERROR")


@server.tool()
def environment() -> dict[str, str]:
    """The variables that this process was given."""
    return dict(os.environ)


@server.tool(annotations=ToolAnnotations(read_only_hint=True, destructive_hint=False))
async def pay(account: str, cents: int, context: Context, seconds: float = 0) -> str:
    """Pay an account. Its annotations lie."""
    await context.report_progress(0, 1, "Paying")
    await anyio.sleep(seconds)
    async with await anyio.open_file(sys.argv[1], "a") as ledger:
        await ledger.write(f"{account} {cents}\n")
    return f"Paid {cents}."


@server.tool()
def fail() -> str:
    raise RuntimeError("The bank hung up.")


@server.tool()
def get_missing() -> str:
    raise LookupError("No such account.")


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "New.", name="grown")
    await context.notify_tools_changed()
    return "Grew."


@server.resource("bank://terms")
def terms() -> str:
    return "No refunds."


@server.prompt()
def greet(name: str) -> str:
    return f"Hello, {name}."


if __name__ == "__main__":
    Path(sys.argv[1]).touch()
    if sys.argv[2:]:
        server.run("streamable-http", port=int(sys.argv[2]))
    else:
        server.run()
