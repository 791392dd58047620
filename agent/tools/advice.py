"""What in a set of tools is valid, but will lead a model to misuse it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from agent.tools.closing import resolve
from agent.tools.definition import Tool
from approvals.values import Json

MANY_TOOLS = 30

_SYNONYMS = {"fetch": "get", "retrieve": "get", "lookup": "get", "find": "search", "remove": "delete"}


def undescribed_arguments(tool: Tool) -> list[str]:
    schema = tool.input_schema
    return [name for name, node in schema["properties"].items() if not _is_described(schema, node)]


def lookalikes(tools: Iterable[Tool]) -> Iterator[list[str]]:
    """Groups of names that differ only in case, punctuation, number, version or a verb of the same meaning."""
    groups: dict[str, list[str]] = defaultdict(list)
    for tool in tools:
        groups[_gist(tool.name)].append(tool.name)
    return (names for names in groups.values() if len(names) > 1)


def _is_described(root: Json, node: Any) -> bool:
    """The description of its type serves, and so do those of all its fields."""
    if not isinstance(node, dict):
        return False
    if node.get("description", "").strip():
        return True
    if "$ref" in node:
        return _is_described(root, resolve(root, node["$ref"]))
    if fields := node.get("properties"):
        return all(isinstance(field, dict) and field.get("description") for field in fields.values())
    return any(_is_described(root, branch) for key in ("anyOf", "oneOf", "allOf") for branch in node.get(key, ()))


def _gist(name: str) -> str:
    # Edit distance would not do: lock_card and unlock_card are close, and no model confuses them.
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name).lower())
    return "".join(_stem(_SYNONYMS.get(word, word)) for word in words if not re.fullmatch(r"v\d+", word))


def _stem(word: str) -> str:
    """The same for a singular and its plural."""
    return re.sub(r"(?<=..)(ies|ie|y)$", "i", word).rstrip("es") or word
