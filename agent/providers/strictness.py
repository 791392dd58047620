"""Which tools Claude can be held to strictly. Arguments are validated here whether or not it can."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from anthropic import transform_schema

from agent.providers.base import Definable
from agent.providers.schemas import kinds, parts
from agent.tools import Tool
from approvals.values import Json

# The API's limits on all the strict tools of one request together.
TOOLS, OPTIONAL, UNIONS = 20, 24, 16


def strict_schemas(tools: Sequence[Definable]) -> dict[str, Json]:
    """By tool name. Tools with side effects have first call on the limits."""
    chosen: dict[str, Json] = {}
    optional = unions = 0
    for tool in sorted(tools, key=lambda tool: isinstance(tool, Tool) and tool.spec.read_only):
        if len(chosen) == TOOLS or (schema := transformed(tool.input_schema)) is None:
            continue
        every = list(parts(schema))
        its_optional = sum(len(part.get("properties", {}).keys() - set(part.get("required", ()))) for part in every)
        its_unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in every)
        if optional + its_optional <= OPTIONAL and unions + its_unions <= UNIONS:
            chosen[tool.name] = schema
            optional, unions = optional + its_optional, unions + its_unions
    return chosen


def transformed(schema: Json) -> Json | None:
    if not all(map(_survives_transform, parts(schema))) or _has_tangled_references(schema):
        return None
    try:
        return transform_schema(schema)
    except (TypeError, ValueError):
        return None


def _survives_transform(part: Json) -> bool:
    """The transform would turn a free-form object into one that can only be empty."""
    if "object" in kinds(part) and (part.get("additionalProperties") is not False or "patternProperties" in part):
        return False
    if "properties" in part and part.keys() & {"anyOf", "oneOf"}:
        return False
    return "allOf" not in part and ("array" not in kinds(part) or isinstance(part.get("items"), dict))


def _has_tangled_references(schema: Json) -> bool:
    def references(value: Json) -> set[str]:
        return {part["$ref"] for part in parts(value) if "$ref" in part}

    graph = {f"#/$defs/{name}": references(value) for name, value in schema.get("$defs", {}).items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return not references(schema) <= graph.keys()
