"""`okayed-mcp`: fronts an MCP server, and gates each call of its tools."""

import sys
from importlib.util import find_spec

from okayed_client import AsyncOkayed, OkayedError
from okayed_client.gateway.options import SetupError, parse


def main() -> None:
    options = parse(sys.argv[1:])
    if find_spec("mcp") is None:
        sys.exit("okayed-mcp: the mcp extra is not installed. In a clone of Okayed, run: pip install './client[mcp]'")

    try:
        AsyncOkayed()  # Checks the settings before the server is started.
        from okayed_client.gateway.serving import run

        run(options)
    except (SetupError, OkayedError) as error:
        sys.exit(f"okayed-mcp: {error}")
