"""Which tools Claude can be held to strictly. Arguments are validated here whether or not it can."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from anthropic import transform_schema

from agent.providers.base import Definable
from agent.tools import Tool
from approvals.values import Json

# The API's limits on all the strict tools of one request together.
TOOLS, OPTIONAL, UNIONS = 20, 24, 16


def strict_schemas(tools: Sequence[Definable]) -> dict[str, Json]:
    """By tool name. Tools with side effects have first call on the limits."""
    chosen: dict[str, Json] = {}
    optional = unions = 0
    for tool in sorted(tools, key=lambda tool: isinstance(tool, Tool) and tool.spec.read_only):
        if len(chosen) == TOOLS or (schema := _transformed(tool.input_schema)) is None:
            continue
        parts = list(_parts(schema))
        its_optional = sum(len(part.get("properties", {}).keys() - set(part.get("required", ()))) for part in parts)
        its_unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
        if optional + its_optional <= OPTIONAL and unions + its_unions <= UNIONS:
            chosen[tool.name] = schema
            optional, unions = optional + its_optional, unions + its_unions
    return chosen


def _transformed(schema: Json) -> Json | None:
    if not all(map(_survives_transform, _parts(schema))) or _has_tangled_references(schema):
        return None
    try:
        return transform_schema(schema)
    except (TypeError, ValueError):
        return None


def _survives_transform(part: Json) -> bool:
    """The transform would turn a free-form object into one that can only be empty."""
    kinds = part["type"] if isinstance(part.get("type"), list) else [part.get("type")]
    if "object" in kinds and (part.get("additionalProperties") is not False or "patternProperties" in part):
        return False
    if "properties" in part and part.keys() & {"anyOf", "oneOf"}:
        return False
    return "allOf" not in part and ("array" not in kinds or isinstance(part.get("items"), dict))


def _has_tangled_references(schema: Json) -> bool:
    def references(value: Json) -> set[str]:
        return {part["$ref"] for part in _parts(value) if "$ref" in part}

    graph = {f"#/$defs/{name}": references(value) for name, value in schema.get("$defs", {}).items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return not references(schema) <= graph.keys()


def _parts(schema: Any) -> Iterator[Json]:
    if not isinstance(schema, dict):
        return
    yield schema
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for child in (*named, *schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")):
        yield from _parts(child)
