"""Reads the functions that users write: their parameters, annotations and docstrings."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

import docstring_parser

from agent.tools.context import Context
from agent.tools.errors import DefinitionError

Function = Callable[..., Any]


@dataclass(frozen=True)
class Callee:
    """A function, with the parameters through which it takes the context and the arguments."""

    function: Function
    context: str | None
    names: tuple[str, ...] = ()
    takes_rest: bool = False

    def bind(self, ctx: Context, values: dict[str, Any]) -> Callable[[], Any]:
        taken = {name: value for name, value in values.items() if self.takes_rest or name in self.names}
        return partial(self.function, **taken | ({self.context: ctx} if self.context else {}))


def signature(function: Function, *, role: str) -> inspect.Signature:
    if not callable(function) or inspect.isclass(function):
        raise DefinitionError(f"the {role} must be a function, not {function!r}.")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise DefinitionError(f"the {role} is a generator, so calling it would run nothing. Use return, not yield.")
    try:
        return inspect.signature(function)
    except ValueError:
        raise DefinitionError(f"the {role} has no signature. Wrap it in a function.") from None


def read_parameters(function: Function, scope: Mapping[str, Any]) -> tuple[str | None, list[inspect.Parameter]]:
    """The name of the context parameter, and the other parameters with their annotations evaluated."""
    context, parameters = _split(function, role="function")
    for parameter in parameters:
        if parameter.kind is parameter.VAR_KEYWORD:
            raise DefinitionError(f"**{parameter.name} has no schema. Name each argument.")
        if parameter.annotation is parameter.empty:
            raise DefinitionError(f"{parameter.name!r} needs a type annotation.")
    return context, [parameter.replace(annotation=_evaluate(parameter, function, scope)) for parameter in parameters]


def read_check(function: Function, *, arguments: tuple[str, ...], always: tuple[str, ...]) -> Callee:
    context, parameters = _split(function, role="check")
    names = tuple(parameter.name for parameter in parameters if parameter.kind is not parameter.VAR_KEYWORD)
    for parameter in parameters:
        if (name := parameter.name) not in names:
            continue
        if name not in arguments:
            known = ", ".join(arguments) or "none"
            raise DefinitionError(f"the check takes {name!r}, which is not an argument (its arguments: {known}).")
        if name not in always and parameter.default is parameter.empty:
            raise DefinitionError(f"the check needs a default for {name!r}, which a call may leave out.")
    return Callee(function, context, names, takes_rest=len(names) < len(parameters))


def check_handler(handler: Function, *, arguments: tuple[str, ...], always: tuple[str, ...]) -> None:
    """It must take a call with every argument, and a call with only those that are always there."""
    found = signature(handler, role="handler")
    for names in (arguments, always):
        try:
            found.bind(None, **dict.fromkeys(names))
        except TypeError as error:
            call = ", ".join(["ctx", *(f"{name}=..." for name in names)])
            raise DefinitionError(f"the handler cannot be called as handler({call}): {error}.") from None


def read_docstring(function: Function) -> tuple[str, dict[str, str]]:
    """The tool's description, and those of its arguments."""
    docstring = docstring_parser.parse(inspect.getdoc(function) or "")
    arguments = {item.arg_name: item.description for item in docstring.params if item.description}
    others = [item for item in docstring.meta if not isinstance(item, docstring_parser.DocstringParam)]
    paragraphs = [(docstring.description or "").strip()]
    paragraphs += [f"{item.args[0].capitalize()}: {item.description}" for item in others if item.description]
    return "\n\n".join(paragraphs).strip(), arguments


def _split(function: Function, *, role: str) -> tuple[str | None, list[inspect.Parameter]]:
    parameters = signature(function, role=role).parameters.values()
    for parameter in parameters:
        if parameter.kind is parameter.VAR_POSITIONAL:
            raise DefinitionError(f"the {role} takes *{parameter.name}, but arguments are passed by name.")
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise DefinitionError(f"{parameter.name!r} is positional-only, but arguments are passed by name.")
    contexts = [parameter.name for parameter in parameters if _is_context(parameter, function)]
    if len(contexts) > 1:
        raise DefinitionError(f"the {role} takes the context twice: as {' and '.join(contexts)}.")
    return next(iter(contexts), None), [parameter for parameter in parameters if parameter.name not in contexts]


def _is_context(parameter: inspect.Parameter, function: Function) -> bool:
    if parameter.name == "ctx":
        return True
    try:
        return _evaluate(parameter, function, {}) in (Context, Context | None)
    except DefinitionError:
        return False


def _evaluate(parameter: inspect.Parameter, function: Function, scope: Mapping[str, Any]) -> Any:
    # One at a time: the return annotation may name a type that is imported only for type checkers.
    holder = SimpleNamespace(__annotations__={parameter.name: parameter.annotation})
    module = getattr(inspect.unwrap(function), "__globals__", {})
    try:
        return get_type_hints(holder, module, dict(scope), include_extras=True)[parameter.name]
    except Exception as error:  # an annotation is an expression, and may raise anything
        raise DefinitionError(f"the annotation of {parameter.name!r} cannot be evaluated: {error}.") from error
