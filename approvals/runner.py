"""All that the gate knows of whatever runs agents here. Named by the OKAYED_RUNNER setting."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from uuid import UUID

from django.conf import settings
from django.utils.module_loading import import_string

from approvals.actors import Actor
from approvals.calls import Call, ToolListing
from approvals.errors import Invalid
from approvals.models import Request
from approvals.values import Json

_KINDS: dict[type, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
    type(None): "null",
}


class Runner:
    """On its own, the gate serves only agents that run elsewhere."""

    def tools(self) -> Mapping[str, ToolListing]:
        return {}

    def amend(self, request: Request, arguments: Json) -> Call:
        """Validate and check a reviewer's arguments, or raise Invalid. Called outside any transaction."""
        # No schema is known for a tool elsewhere, so the agent's own values stand for one.
        for name, value in arguments.items():
            if name not in request.arguments:
                raise Invalid(f"The call has no {name}, so it cannot be changed.")
            before = type(request.arguments[name])
            if type(value) is not before and (before, type(value)) != (float, int):
                raise Invalid(f"{name} must stay {_KINDS[before]}.")
        return replace(request.call, arguments=arguments)

    def wake(self, run_id: UUID) -> None:
        """The run can go on. Called inside the transaction that lets it."""

    def erase(self, *, actor: Actor, customer_key: str) -> tuple[int, list[UUID]]:
        """Erase a customer's finished runs. Returns how many, and the unfinished ones. Called inside the erasure."""
        return 0, []


def runner() -> Runner:
    return _load(getattr(settings, "OKAYED_RUNNER", "approvals.runner.Runner"))


@cache
def _load(path: str) -> Runner:
    loaded: Runner = import_string(path)()
    return loaded
