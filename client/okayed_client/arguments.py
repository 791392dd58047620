"""A function's arguments as JSON for the reviewer, and the approved JSON as arguments again."""

import inspect
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from copy import deepcopy
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from okayed_client.errors import ToolError
from okayed_client.request import Json


class Argument:
    """Accepts only a value that can be rebuilt from its JSON, which shows that the reviewer sees all of it."""

    def __init__(self, name: str, value: Any, declared: Any) -> None:
        self.name = name
        for kind in (declared, type(value)) if not isinstance(value, Iterator) else ():
            with suppress(ValueError, TypeError, PydanticUserError):
                self.shown = to_jsonable_python(value)
                self._value = deepcopy(value)  # The caller may change the original while the request waits.
                self._adapter: TypeAdapter[Any] = TypeAdapter(kind)
                if self._adapter.validate_json(_dumps(self.shown)) == self._value:
                    return
        raise TypeError(
            f"The reviewer cannot be shown all of `{name}`, a {type(value).__name__}, as JSON. "
            f"Declare its exact type, or leave it out with gate(omit=[{name!r}])."
        )

    def approved(self, value: Any) -> Any:
        if _dumps(value) == _dumps(self.shown):
            return self._value
        try:
            return self._adapter.validate_json(_dumps(value))
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            raise ToolError(f"The reviewer's `{self.name}` is not valid ({cause}), so nothing was executed.") from None


class Call:
    """One call of a gated function. Defaults are shown too, and `**keywords` each under its own name."""

    def __init__(self, function: Callable[..., Any], omit: Collection[str], args: Any, kwargs: Json) -> None:
        self._function = function
        self._bound = inspect.signature(function).bind(*args, **kwargs)
        self._bound.apply_defaults()
        self._places: list[tuple[Json, Argument]] = []
        for name, value in self._bound.arguments.items():
            if name in omit:
                continue
            parameter = self._bound.signature.parameters[name]
            place, values = (value, value) if parameter.kind is Parameter.VAR_KEYWORD else (None, {name: value})
            for key, item in values.items():
                argument = Argument(key, item, _declared(function, parameter, item))
                self._places.append((self._bound.arguments if place is None else place, argument))
        self.shown = {argument.name: argument.shown for _, argument in self._places}
        if len(self.shown) != len(self._places):
            raise TypeError("A keyword has the name of another parameter, so the reviewer would see only one of them.")

    def __call__(self, approved: Json) -> Any:
        if approved.keys() != self.shown.keys():
            raise ToolError("The approved arguments are not those that this function takes, so nothing was executed.")
        for place, argument in self._places:
            place[argument.name] = argument.approved(approved[argument.name])
        return self._function(*self._bound.args, **self._bound.kwargs)


def _declared(function: Callable[..., Any], parameter: Parameter, value: Any) -> Any:
    """Resolved one by one, since another parameter's type may be imported only for type checkers."""
    if parameter.annotation is not Parameter.empty:
        with suppress(NameError):
            holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
            names = getattr(inspect.unwrap(function), "__globals__", {})
            kind = get_type_hints(holder, names, include_extras=True)["it"]
            return tuple[kind, ...] if parameter.kind is Parameter.VAR_POSITIONAL else kind  # type: ignore[valid-type]
    return Any if value is None else type(value)


def _dumps(value: Any) -> str:
    return json.dumps(value, sort_keys=True, allow_nan=False)
