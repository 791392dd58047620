"""The boundary for outside text and JSON: refuse or repair what no database or encoder can carry."""

import json
import math
import re
from typing import Any

from approvals import limits
from approvals.errors import Invalid, TooLarge

Json = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

dumps = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
"""Compact JSON that keeps the order of keys."""
canonical = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), sort_keys=True).encode
"""The one spelling of a value that is hashed and compared."""


def repair(text: str) -> str:
    """For text that cannot be refused, such as a tool's result."""
    return _UNSTORABLE.sub("\ufffd", text)


def storable(value: Any) -> Any:
    """Parsed JSON, with only what cannot be encoded again replaced: lone surrogates, NaN and the infinities."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    return [storable(item) for item in value] if isinstance(value, list) else value


def as_text(value: object) -> str:
    """A string as it is, and any other parsed JSON as compact JSON."""
    try:
        return value if isinstance(value, str) else dumps(storable(value))
    except RecursionError:
        raise Invalid("The body is nested too deeply.") from None


def cut(text: str, limit: int) -> str:
    """At most `limit` characters, its notice included."""
    if len(text) <= limit:
        return repair(text)
    notice = f"\n[Cut: this is only the start of {len(text):,} characters.]"
    return repair(text[: limit - len(notice)]) + notice


def check_text(text: str, *, name: str, limit: int, required: bool = False) -> str:
    if len(text) > limit:
        raise TooLarge(f"{name} has {len(text):,} characters; the limit is {limit:,}.")
    if found := _UNSTORABLE.search(text):
        raise Invalid(f"{name} holds U+{ord(found[0]):04X}, which is not text. Remove it.")
    if required and not text.strip():
        raise Invalid(f"{name} is required.")
    return text


def check_arguments(arguments: object) -> Json:
    if not isinstance(arguments, dict):
        raise Invalid("The arguments must be a JSON object.")
    _check_value(arguments, path="arguments", depth=1)
    if (size := len(dumps(arguments).encode())) > limits.ARGUMENT_BYTES:
        raise TooLarge(f"The arguments take {size:,} bytes; the limit is {limits.ARGUMENT_BYTES:,}.")
    return arguments


def _check_value(value: object, *, path: str, depth: int) -> None:
    if isinstance(value, str):
        check_text(value, name=path, limit=limits.ARGUMENT_BYTES)
    elif isinstance(value, float) and not math.isfinite(value):
        raise Invalid(f"{path} is {value}; it must be a finite number.")
    elif isinstance(value, dict | list):
        if depth > limits.ARGUMENT_DEPTH:
            raise Invalid(f"The arguments are nested more than {limits.ARGUMENT_DEPTH} deep.")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_value(key, path=f"A key of {path}", depth=depth)
            _check_value(item, path=f"{path}.{key}", depth=depth + 1)


def group_name(text: str) -> str:
    """One spelling for a group, so that "Finance " in a rule and "finance" on a person agree."""
    name = " ".join(text.split()).casefold()
    if not re.fullmatch(r"\w[\w &.-]{0,49}", name):
        raise Invalid(f"{text!r} is not a group name. Use up to 50 letters, digits, spaces and hyphens.")
    return name
