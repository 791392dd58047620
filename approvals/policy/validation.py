"""Turn outside data into a policy, or say in plain words what is wrong with it."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from approvals.policy.document import AmountArgument, Cap, Escalation, Part, Policy, Rule, ToolPolicy
from approvals.policy.problems import Place, PolicyInvalid, Problem, suggest

__all__ = ["PolicyInvalid", "Problem", "in_plain_words", "parse_policy"]

_INNER: dict[str | int, type[Part]] = {"rules": Rule, "cap": Cap, "escalate": Escalation, "amount": AmountArgument}
_MESSAGES = {
    "missing": "This is required.",
    "string_type": "Write text, in quotes.",
    "string_unicode": "This holds a character that is not text.",
    "string_too_short": "This cannot be empty.",
    "string_too_long": "Use at most {max_length:,} characters.",
    "int_type": "Write a whole number, without quotes.",
    "bool_type": "Write true or false, without quotes.",
    "greater_than_equal": "This must be at least {ge:,}.",
    "less_than_equal": "This must be at most {le:,}.",
    "too_long": "There may be at most {max_length:,}.",
    "tuple_type": 'Write a list: ["a", "b"], or for rules a [[double-bracketed]] heading above each.',
    "dict_type": "Write a table of keys and values.",
    "model_type": "Write a table of keys and values.",
}


def parse_policy(data: dict[str, Any]) -> Policy:
    try:
        return Policy.model_validate(data)
    except ValidationError as error:
        raise PolicyInvalid(_problem(details) for details in error.errors()) from None


def _problem(error: ErrorDetails) -> Problem:
    place, kind = error["loc"], error["type"]
    if place[-1:] == ("[key]",) and kind != "extra_forbidden":
        return Problem(place[:-1], "A tool's name is up to 128 letters, digits and the signs _ . : / -")
    if kind == "string_pattern_mismatch":
        return Problem(place, "A rule needs a name, on one line and without “|”.")
    return in_plain_words(error, part_at=_part_at)


def in_plain_words(error: ErrorDetails, *, part_at: Callable[[Place], type[Part]]) -> Problem:
    """For any TOML file that is read into Parts. `part_at` says which one stands at a place."""
    place, kind, context = error["loc"], error["type"], error.get("ctx", {})
    if kind == "extra_forbidden":
        keys = part_at(place[:-1]).model_fields
        hint = suggest(str(place[-1]), keys) or f" The keys here are: {', '.join(keys)}."
        return Problem(place, f"There is no key “{place[-1]}”.{hint}")
    if kind == "value_error":
        text = str(context["error"])
        return Problem(place, text if text.endswith((".", "?")) else f"{text[0].upper()}{text[1:]}.")
    if kind == "literal_error":
        return Problem(place, f"Write {context['expected']}, not {error['input']!r}.".replace("'", '"'))
    return Problem(place, _MESSAGES.get(kind, "This value cannot be used here.").format(**context))


def _part_at(place: Place) -> type[Part]:
    inner = [part for part in place[2:] if part in _INNER]
    if inner:
        return _INNER[inner[-1]]
    return ToolPolicy if place else Policy
