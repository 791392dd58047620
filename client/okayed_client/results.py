"""A function's result as text for the log."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

RESULT_CHARS = 40_000


def as_text(result: Any) -> str:
    """Any result can be reported: the call has run, whatever it returned."""
    try:
        text = result if isinstance(result, str) else _as_json(result)
    except (ValueError, RecursionError):
        text = f"A {type(result).__name__} that is not JSON."
    return str(text)[:RESULT_CHARS].replace("\0", "?").encode(errors="replace").decode()


def _as_json(result: Any) -> str:
    if _holds_iterator(result):
        raise ValueError("Serialising an iterator would use it up before the caller gets it.")
    return to_json(result, fallback=repr).decode()


def _holds_iterator(value: Any) -> bool:
    if isinstance(value, BaseModel):
        value = dict(value)
    elif is_dataclass(value):
        value = [getattr(value, field.name, None) for field in fields(value)]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(_holds_iterator, value))
    return isinstance(value, Iterator)
