"""Which provider a model id names, and what can be checked without importing an SDK, or Django."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

_OURS = frozenset({"model", "tools", "tool_choice", "parallel_tool_calls", "stream", "stream_options", "max_tokens"})
_RUN_BY_CALLER = re.compile(r"(bash|browser|computer|memory|text_editor|local_shell|apply_patch|namespace)(_|$)")
_TOOL_OPTIONS = ("mcp_servers", "web_search_options")


@dataclass(frozen=True)
class Api:
    provider: str
    package: str
    reserved: frozenset[str]
    """Request fields that an agent's options may not set. A dot names a field within a field."""
    has_server_tools: bool = True


_CLAUDE = Api("agent.providers.claude.Claude", "anthropic", _OURS | {"messages", "system", "output_config.format"})
_PREFIXED = {
    "openai": Api(
        "agent.providers.responses.Responses",
        "openai",
        _OURS
        | {"input", "instructions", "prompt", "conversation", "previous_response_id", "truncation"}
        | {"store", "background", "max_output_tokens", "text.format"},
    ),
    "openai-chat": Api(
        "agent.providers.chat.Chat",
        "openai",
        _OURS - {"max_tokens"}
        | {"messages", "functions", "function_call", "n", "max_completion_tokens", "response_format"},
        has_server_tools=False,
    ),
}


def locate(model: str) -> tuple[Api, str]:
    """The API, and the model's id there."""
    prefix, _, rest = model.partition(":")
    return (_PREFIXED[prefix], rest) if prefix in _PREFIXED else (_CLAUDE, model)


def doubt_about(model: str) -> str | None:
    """Why the id looks misdirected. Only a doubt, since a gateway at ANTHROPIC_BASE_URL may serve any name."""
    prefix, colon, _ = model.partition(":")
    # Bedrock's ids, such as anthropic.claude-sonnet-4-5-20250929-v1:0, have a colon of their own.
    if (colon and prefix in _PREFIXED) or "claude" in prefix.lower():
        return None
    if colon:
        return f"Its model {model!r} has the unknown prefix {prefix!r}, so the whole id goes to Anthropic's API."
    return f"Its model {model!r} is not Claude's and has no prefix, so it goes to Anthropic's API."


def problem_with(model: str, options: Mapping[str, Any], server_tools: Sequence[Mapping[str, Any]]) -> str | None:
    """Why an agent with these settings could not run."""
    api, _ = locate(model)
    if find_spec(api.package) is None:
        return f"model {model!r} needs the {api.package} package. Run: pip install 'okayed[{api.package}]'"
    for field in sorted(api.reserved):
        name, _, inner = field.partition(".")
        if name in options and (not inner or not isinstance(options[name], Mapping) or inner in options[name]):
            return f"options must not set {field!r}, which Okayed sets from the agent and the conversation."
    betas = options.get("betas", [])
    if not (isinstance(betas, list) and all(isinstance(beta, str) and beta.isascii() for beta in betas)):
        return f"the option 'betas' must be a list of names, not {betas!r}."
    if server_tools and not api.has_server_tools:
        return "Chat Completions has no server-side tools. Remove server_tools, or use an 'openai:' model."
    return next(filter(None, map(_problem_with_tool, server_tools)), None)


def runs_tools_itself(options: Mapping[str, Any], server_tools: Sequence[Mapping[str, Any]]) -> bool:
    """Some of a provider's tools are turned on by an option."""
    return bool(server_tools) or any(name in options for name in _TOOL_OPTIONS)


def _problem_with_tool(tool: Mapping[str, Any]) -> str | None:
    """Nothing here would answer such a tool's call, and an API refuses a conversation with a call left unanswered."""
    kind, where = str(tool["type"]), tool.get("environment")
    in_container = isinstance(where, Mapping) and str(where.get("type")).startswith("container")
    if _RUN_BY_CALLER.match(kind) or (kind == "shell" and not in_container) or tool.get("execution") == "client":
        return f"server_tools cannot hold {kind!r}, which the provider leaves to its caller. Write it as a @tool."
    if kind == "mcp" and tool.get("require_approval") != "never":
        return (
            "an 'mcp' server tool waits for approvals that Okayed cannot give. "
            'If the server only reads, set "require_approval": "never". Otherwise write its tools as @tool.'
        )
    return None
