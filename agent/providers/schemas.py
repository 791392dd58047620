"""JSON Schemas as the providers' strict modes see them."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from approvals.values import Json

_OPENAI_DEPTH, _OPENAI_PROPERTIES, _OPENAI_ENUM_VALUES = 10, 5000, 250
_OPENAI_FORMATS = {"date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uuid"}
_OPENAI_KEYWORDS = {
    *("$defs", "$ref", "additionalProperties", "anyOf", "const", "description", "enum", "exclusiveMaximum"),
    *("exclusiveMinimum", "format", "items", "maxItems", "maximum", "minItems", "minimum", "multipleOf"),
    *("properties", "required", "title", "type"),
}


def parts(schema: Any) -> Iterator[Json]:
    if isinstance(schema, dict):
        yield schema
        for child in _children(schema):
            yield from parts(child)


def kinds(part: Json) -> list[Any]:
    return part["type"] if isinstance(part.get("type"), list) else [part.get("type")]


def closed(schema: Json) -> Json:
    """With no room for fields that it does not name. Pydantic leaves that room, and ignores what is put there."""
    schema = deepcopy(schema)
    for part in parts(schema):
        if "properties" in part:
            part.setdefault("additionalProperties", False)
    return schema


def fits_openai(schema: Json) -> bool:
    """As it stands: making an optional argument required, or nullable, would change what the tool is sent."""
    every = list(parts(schema))
    return (
        schema.get("type") == "object"
        and "anyOf" not in schema
        and all(map(_part_fits_openai, every))
        and _depth(schema) <= _OPENAI_DEPTH
        and sum(len(part.get("properties", ())) for part in every) <= _OPENAI_PROPERTIES
        and sum(len(part.get("enum", ())) for part in every) <= _OPENAI_ENUM_VALUES
    )


def _part_fits_openai(part: Json) -> bool:
    if "$ref" in part:
        return len(part) == 1
    if "object" in kinds(part) and (
        part.get("additionalProperties") is not False
        or "properties" not in part
        or set(part.get("required", ())) != part["properties"].keys()
    ):
        return False
    return (
        part.keys() <= _OPENAI_KEYWORDS
        and bool(part.keys() & {"type", "anyOf"})
        and part.get("format", "date") in _OPENAI_FORMATS
        and ("array" not in kinds(part) or "items" in part)
        and all(isinstance(child, dict) for child in _children(part))
    )


def _depth(schema: Json) -> int:
    return 1 + max(map(_depth, _children(schema)), default=0)


def _children(schema: Json) -> list[Any]:
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    items = [schema["items"]] if "items" in schema else []
    return [*named, *schema.get("anyOf", ()), *schema.get("oneOf", ()), *items]
