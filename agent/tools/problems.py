"""Tells the model what was wrong with its arguments, what was expected and what to do."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from jsonschema import ValidationError

from approvals.errors import Invalid, TooLarge
from approvals.values import Json, check_arguments, dumps, repair

SHOWN = 10

_TYPES = {
    "array": "an array",
    "boolean": "true or false",
    "integer": "an integer (no quotes, no decimal point)",
    "null": "null",
    "number": "a number (no quotes)",
    "object": "an object",
    "string": "a string",
}
_EXPECTED = {
    "const": "exactly {}",
    "enum": "one of {}",
    "exclusiveMaximum": "less than {}",
    "exclusiveMinimum": "more than {}",
    "format": "the format {}",
    "maximum": "at most {}",
    "maxItems": "at most {} items",
    "maxLength": "at most {} characters",
    "minimum": "at least {}",
    "minItems": "at least {} items",
    "minLength": "at least {} characters",
    "multipleOf": "a multiple of {}",
    "pattern": "text that matches {}",
    "uniqueItems": "no repeated items",
}


def refusal(problems: Iterable[str]) -> Invalid:
    found = list(dict.fromkeys(problems))
    shown = [*found[:SHOWN], "There are more problems."] if len(found) > SHOWN else found
    return Invalid(repair(f"Invalid arguments. {' '.join(shown)} Nothing was done. Correct them and try again."))


def check_boundary(arguments: object) -> Json:
    try:
        return check_arguments(arguments)
    except (Invalid, TooLarge) as error:
        raise type(error)(str(refusal([str(error)]))) from None


def wrong(path: Iterable[str | int], value: object, why: str) -> str:
    return f"{place(path)} is {_short(dumps(value), 80)}: {_short(why, 600).rstrip('.')}."


def explain(error: ValidationError) -> Iterator[str]:
    path = list(error.absolute_path)
    value: Any = error.instance
    rule: Any = error.validator_value
    schema: Any = error.schema
    match error.validator:
        case "required":
            yield from (f"{place([*path, name])} is missing: it is required." for name in rule if name not in value)
        case "additionalProperties":
            known, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
            expected = f"expected only {', '.join([*known, *patterns])}" if known or patterns else "expected none"
            for name in value:
                if name not in known and not any(re.search(pattern, name) for pattern in patterns):
                    yield f"{place([*path, name])} is not a known argument: {expected}."
        case "type":
            yield wrong(path, value, f"expected {_types([error])}")
        case "anyOf" | "oneOf" if error.context:
            yield from _explain_union(error)
        case str(keyword) if keyword in _EXPECTED:
            yield wrong(path, value, "expected " + _EXPECTED[keyword].format(dumps(rule)))
        case _:
            yield wrong(path, value, error.message)


def _explain_union(error: ValidationError) -> Iterator[str]:
    """Speaks of the branch that came closest."""
    mistyped = [cause for cause in error.context if cause.validator == "type" and not cause.relative_path]
    ruled_out = {cause.relative_schema_path[0] for cause in mistyped}
    branches: dict[str | int, list[ValidationError]] = {}
    for cause in error.context:
        if cause.relative_schema_path and (branch := cause.relative_schema_path[0]) not in ruled_out:
            branches.setdefault(branch, []).append(cause)
    if not branches:
        yield wrong(error.absolute_path, error.instance, f"expected {_types(mistyped)}")
        return
    for cause in min(branches.values(), key=lambda causes: (any(c.validator == "const" for c in causes), len(causes))):
        yield from explain(cause)


def _types(errors: list[ValidationError]) -> str:
    rules: list[Any] = [error.validator_value for error in errors]
    kinds = [kind for rule in rules for kind in ([rule] if isinstance(rule, str) else rule)]
    return " or ".join(_TYPES[kind] for kind in dict.fromkeys(kinds))


def place(path: Iterable[str | int]) -> str:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return _short(steps.removeprefix("."), 120) or "The input"


def _short(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
