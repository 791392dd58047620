"""The gateway's command line."""

import argparse
import re
from dataclasses import dataclass
from typing import NoReturn


class SetupError(Exception):
    """The gateway cannot start. The text is one line."""


@dataclass(frozen=True)
class Options:
    server: list[str]
    prefix: str
    customer: str | None
    safe_errors: list[str]
    resources_and_prompts: bool

    @property
    def url(self) -> str | None:
        return self.server[0] if self.server[0].lower().startswith(("http://", "https://")) else None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def parse(arguments: list[str]) -> Options:
    parser = _Parser(
        prog="okayed-mcp",
        usage="%(prog)s [options] (-- COMMAND [ARGUMENT ...] | URL)",
        description="Front an MCP server, and gate each call of its tools. Set OKAYED_URL and OKAYED_KEY.",
    )
    parser.add_argument("server", nargs="*", help="the command that starts the server, or its streamable HTTP URL")
    parser.add_argument("--prefix", default="", help="goes before each tool's name in Okayed, such as billing_")
    parser.add_argument("--customer", help="whom the calls are for, as reviewers and caps see it")
    parser.add_argument(
        "--safe-errors",
        action="append",
        default=[],
        metavar="PATTERN",
        help="tools whose error results mean that nothing happened, such as 'get_*'; may be repeated",
    )
    parser.add_argument("--resources-and-prompts", action="store_true", help="pass these through too, ungated")
    known, unknown = parser.parse_known_args(arguments)
    if unknown:
        parser.error(f"{unknown[0]} is not an option here. If it is the server's, put -- before the server's command")
    options = Options(**vars(known))
    if not options.server:
        parser.error("name the MCP server: okayed-mcp -- COMMAND [ARGUMENT ...], or okayed-mcp URL")
    if options.url and len(options.server) > 1:
        parser.error("a URL takes no arguments after it")
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,32}", options.prefix):
        parser.error("--prefix takes up to 32 letters, digits, underscores and hyphens")
    return options
