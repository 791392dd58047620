"""Vets a JSON Schema, and closes its objects to keys that it does not declare."""

import json
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from agent.tools.errors import DefinitionError
from approvals.values import Json, dumps

_UNSUPPORTED = ("$id", "$dynamicRef", "$recursiveRef", "dependencies")
_CONDITIONS = ("if", "then", "else", "not")


def closed(schema: object) -> Json:
    """A copy. An object that says for itself what other keys may be is left as it is."""
    root = _vetted(schema)
    root.setdefault("properties", {})
    # A part describes only some of an object's keys: closing it would refuse those of the other parts.
    partial = {id(part) for node in nodes(root) for part in _parts(root, node)}
    for node in nodes(root):
        if id(node) in partial or node.keys() & {"additionalProperties", "unevaluatedProperties"}:
            continue
        parts = list(_parts(root, node))
        if "$ref" in node and id(target := resolve(root, node["$ref"])) in partial:
            parts += [target, *_parts(root, target)]
        own = node.get("properties", {}).keys()
        if any(part.get("properties", {}).keys() - own for part in parts):
            node["unevaluatedProperties"] = False
        elif "properties" in node:
            node["additionalProperties"] = False
    return root


def nodes(schema: Any) -> Iterator[Json]:
    """The schema and every schema inside it."""
    if isinstance(schema, dict):
        yield schema
        for child in DRAFT202012.subresources_of(schema):
            yield from nodes(child)


def resolve(root: Json, ref: str) -> Any:
    return Registry().resolver_with_root(DRAFT202012.create_resource(root)).lookup(ref).contents


def _vetted(schema: object) -> Json:
    if not isinstance(schema, dict) or schema.get("type") != "object":
        raise DefinitionError('input_schema must be a JSON Schema with "type": "object".')
    try:
        root: Json = json.loads(dumps(schema))
        Draft202012Validator.check_schema(root)
    except (TypeError, ValueError) as error:
        raise DefinitionError(f"input_schema is not plain JSON: {error}.") from None
    except SchemaError as error:
        raise DefinitionError(f"input_schema is not valid JSON Schema at {error.json_path}: {error.message}.") from None
    root.pop("$id", None)
    for node in nodes(root):
        node.pop("$schema", None)
        if keyword := next((keyword for keyword in _UNSUPPORTED if keyword in node), None):
            raise DefinitionError(f"input_schema uses {keyword}, which is not supported.")
        if "$ref" in node:
            _check_ref(root, node["$ref"])
    for node in nodes(root):
        _check_ends(root, node, seen=())
    return root


def _check_ref(root: Json, ref: str) -> None:
    if not ref.startswith("#"):
        raise DefinitionError(f"input_schema refers to {ref!r}, and nothing is fetched. Copy that schema into $defs.")
    try:
        target = resolve(root, ref)
    except (Unresolvable, TypeError, ValueError):
        target = None
    if not any(node is target for node in nodes(root)):
        raise DefinitionError(f"input_schema refers to {ref!r}, which it does not define.")


def _check_ends(root: Json, node: Json, *, seen: tuple[int, ...]) -> None:
    if id(node) in seen:
        raise DefinitionError("input_schema has a $ref that leads only back to itself.")
    for sibling in _in_place(root, node):
        _check_ends(root, sibling, seen=(*seen, id(node)))


def _in_place(root: Json, node: Json) -> list[Json]:
    """The schemas that apply to the same value as this one."""
    found = [*node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ())]
    found += [*map(node.get, _CONDITIONS), *node.get("dependentSchemas", {}).values()]
    if "$ref" in node:
        found.append(resolve(root, node["$ref"]))
    return [schema for schema in found if isinstance(schema, dict)]


def _parts(root: Json, node: Json, *, inside: bool = False) -> Iterator[Json]:
    """The schemas that together describe one object. The branches of a plain union each stand alone."""
    if inside or node.keys() & {"properties", "allOf", "dependentSchemas", *_CONDITIONS}:
        for part in _in_place(root, node):
            yield part
            yield from _parts(root, part, inside=True)
            if "if" in node or "not" in node:
                yield from _tests(node)


def _tests(node: Json) -> Iterator[Json]:
    """What a condition looks into: it asks about values, and declares none."""
    for keyword in _CONDITIONS:
        yield from nodes(node.get(keyword))
