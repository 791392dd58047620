"""The arguments that a reviewer may change, as text in a form and back again."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from approvals.errors import Invalid
from approvals.models import Request
from approvals.values import Json, canonical, check_arguments, dumps


class Edit(NamedTuple):
    name: str
    before: str
    after: str

    @property
    def field(self) -> str:
        return f"argument-{self.name}"


def amount_is_editable(request: Request) -> bool:
    spec = request.tool_spec
    return bool(request.amount and spec.amount and spec.amount.field in spec.editable)


def edits_of(request: Request, typed: Mapping[str, Any]) -> list[Edit]:
    """Every editable argument but the amount, which is typed as money."""
    spec = request.tool_spec
    money = spec.amount.field if spec.amount and request.amount else None
    edits = []
    for name in spec.editable:
        if name != money:
            value = request.arguments.get(name)
            before = _lines("" if value is None else value if isinstance(value, str) else dumps(value))
            edit = Edit(name, before, before)
            edits.append(edit._replace(after=_lines(typed.get(edit.field, before))))
    return edits


def changed_arguments(request: Request, edits: list[Edit]) -> Json:
    values = {edit.name: _read(edit, request.arguments.get(edit.name)) for edit in edits if edit.after != edit.before}
    check_arguments(values)
    return {name: new for name, new in values.items() if canonical(new) != canonical(request.arguments.get(name))}


def _lines(text: str) -> str:
    """Browsers rewrite line ends, which must not count as a change."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read(edit: Edit, old: object) -> object:
    """Text stays text. Anything else is JSON, of the kind that it was."""
    if isinstance(old, str):
        return edit.after
    try:
        new = json.loads(edit.after)
    except (ValueError, RecursionError):
        new = edit.after
    if old is None or type(new) is type(old) or {type(old), type(new)} == {int, float}:
        return new
    raise Invalid(f"Write {edit.name} in the same form as {edit.before[:100]}.")
