"""Checks arguments against a closed JSON Schema, and fills in its defaults."""

from collections.abc import Iterator
from copy import deepcopy
from fractions import Fraction
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.validators import extend
from referencing import Registry

from agent.tools import problems
from agent.tools.closing import closed, nodes, resolve
from agent.tools.errors import DefinitionError
from approvals.values import Json, canonical


def _multiple_of(validator: Any, step: float, value: Any, schema: Json) -> Iterator[ValidationError]:
    # In binary floating point, 19.99 is no multiple of 0.01.
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


_Validator = extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    validators={"multipleOf": _multiple_of},
    # JSON Schema takes 49.0 for an integer, and the handler would be given a float.
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int),
)


class Schema:
    """The arguments of a tool whose handler takes them as plain JSON."""

    def __init__(self, schema: object, *, formats: bool = True) -> None:
        self.json = closed(schema)
        self.names = tuple(self.json["properties"])
        checker = Draft202012Validator.FORMAT_CHECKER if formats else None
        self._validator = _Validator(self.json, registry=Registry(), format_checker=checker)
        self._check_properties()

    @property
    def always(self) -> tuple[str, ...]:
        """The arguments that every normalised call has."""
        required = self.json.get("required", ())
        defaults = [
            name for name, node in self.json["properties"].items() if isinstance(node, dict) and "default" in node
        ]
        return tuple(name for name in self.names if name in required or name in defaults)

    def normalise(self, arguments: Json) -> Json:
        """A checked copy, with the defaults filled in."""
        self._check(arguments)
        filled = deepcopy(arguments)
        for value, node in self._described(filled, self.json):
            if isinstance(value, dict):
                for name, inner in node.get("properties", {}).items():
                    if name not in value and isinstance(inner, dict) and "default" in inner:
                        value[name] = deepcopy(inner["default"])
        if filled != arguments:
            self._check(filled)
        return filled

    def load(self, arguments: Json) -> dict[str, Any]:
        """Normalised arguments, as the handler takes them."""
        return deepcopy(arguments)

    def is_numeric(self, name: str) -> bool:
        """Text counts beside a number, as for a Decimal, or when a pattern or format makes it one."""
        kinds = set(self._kinds(self.json["properties"][name])) - {"null"}
        return bool(kinds - {"string"}) and kinds <= {"integer", "number", "numeral", "string"}

    def _kinds(self, node: Any) -> Iterator[str]:
        if not isinstance(node, dict):
            return
        kinds = node.get("type", [])
        for kind in [kinds] if isinstance(kinds, str) else kinds:
            yield "numeral" if kind == "string" and ("pattern" in node or node.get("format") == "decimal") else kind
        if "$ref" in node:
            yield from self._kinds(resolve(self.json, node["$ref"]))
        for branch in (*node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ())):
            yield from self._kinds(branch)

    def _check(self, arguments: Json) -> None:
        if errors := list(islice(self._validator.iter_errors(arguments), 100)):
            raise problems.refusal(text for error in errors for text in problems.explain(error))

    def _fits(self, value: Any, node: Any) -> bool:
        return bool(self._validator.evolve(schema=node).is_valid(value))

    def _described(self, value: Any, node: Any) -> Iterator[tuple[Any, Json]]:
        """Every value inside this one with each schema that describes it, outermost first."""
        if not isinstance(node, dict):
            return
        yield value, node
        same = list(node.get("allOf", ()))
        if "$ref" in node:
            same.append(resolve(self.json, node["$ref"]))
        for union in ("anyOf", "oneOf"):
            same += islice((branch for branch in node.get(union, ()) if self._fits(value, branch)), 1)
        if "if" in node:
            same.append(node.get("then" if self._fits(value, node["if"]) else "else"))
        for inner in same:
            yield from self._described(value, inner)
        if isinstance(value, dict):
            for name, item in value.items():
                yield from self._described(item, node.get("properties", {}).get(name, node.get("additionalProperties")))
        elif isinstance(value, list):
            first = node.get("prefixItems", ())
            for index, item in enumerate(value):
                yield from self._described(item, first[index] if index < len(first) else node.get("items"))

    def _check_properties(self) -> None:
        for node in nodes(self.json):
            properties = node.get("properties", {})
            for name, inner in properties.items():
                if isinstance(inner, dict) and "default" in inner and not self._fits(inner["default"], inner):
                    raise DefinitionError(f"the default of {name!r}, {canonical(inner['default'])}, does not fit it.")
            if node.get("additionalProperties") is False and "patternProperties" not in node:
                for name in node.get("required", ()):
                    if name not in properties:
                        raise DefinitionError(f"input_schema requires {name!r}, which is not among its properties.")
