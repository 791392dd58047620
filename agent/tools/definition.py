"""A tool, defined from a JSON Schema or from a function's signature."""

import sys
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar, Unpack, overload

from agent.tools import functions, problems
from agent.tools.context import Context
from agent.tools.errors import DefinitionError, defining
from agent.tools.functions import Callee, Function
from agent.tools.options import (
    DEFAULT_TIMEOUT,
    Options,
    RateLimit,
    check_after_untrusted,
    check_name,
    check_timeout,
    make_spec,
)
from agent.tools.schemas import Schema
from agent.tools.typed import TypedSchema
from approvals.errors import Invalid
from approvals.values import Json

P = ParamSpec("P")
R = TypeVar("R")
CheckT = TypeVar("CheckT", bound=Function)


class Tool:
    """A tool described by a JSON Schema, and called as handler(ctx, **arguments)."""

    def __init__(
        self, *, name: str, description: str, input_schema: Json, handler: Function, **options: Unpack[Options]
    ) -> None:
        with defining("Tool", name):
            schema = Schema(input_schema)
            functions.check_handler(handler, arguments=schema.names, always=schema.always)
            self._define(name, description, schema, options)
        self._handler = handler

    def _define(self, name: str, description: str, schema: Schema, options: Options) -> None:
        if not isinstance(description, str):
            raise DefinitionError(f"the description must be text, not {description!r}.")
        self.name = check_name(name)
        self.description = description.strip()
        self.input_schema = schema.json
        self.spec = make_spec(name, options, schema)
        self.timeout = check_timeout(options.get("timeout", DEFAULT_TIMEOUT))
        rate = options.get("rate_limit")
        self.rate_limit = None if rate is None else RateLimit.parse(rate)
        self.untrusted = options.get("untrusted", False)
        self.after_untrusted = check_after_untrusted(options.get("after_untrusted", "review"))
        self._schema = schema
        self._check: Callee | None = None

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @property
    def has_check(self) -> bool:
        return self._check is not None

    def check(self, function: CheckT) -> CheckT:
        """Registers the function that refuses a call with ToolError, or returns the facts that a reviewer sees."""
        with defining("Tool", self.name):
            if self.has_check:
                raise DefinitionError("it already has a check, and can have only one.")
            self._check = functions.read_check(function, arguments=self._schema.names, always=self._schema.always)
        return function

    def validate(self, arguments: object) -> Json:
        """The arguments as they are stored, shown and run: plain JSON with the defaults filled in."""
        normalised = problems.check_boundary(self._schema.normalise(problems.check_boundary(arguments)))
        if money := self.spec.amount:
            try:
                money.read(normalised)
            except Invalid as error:
                raise problems.refusal([str(error)]) from None
        return normalised

    def bind(self, ctx: Context, arguments: Json) -> Callable[[], Any]:
        """The call to the handler with these validated arguments, not yet made."""
        return partial(self._handler, ctx, **self._schema.load(arguments))

    def bind_check(self, ctx: Context, arguments: Json) -> Callable[[], Any]:
        """The same for the check. Without one, the call returns no facts."""
        values = self._schema.load(arguments)
        return self._check.bind(ctx, values) if self._check else dict


class FunctionTool(Tool, Generic[P, R]):
    """A tool described by a function's signature. It can still be called as that function."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None,
        description: str | None,
        scope: Mapping[str, Any],
        options: Options,
    ) -> None:
        name = getattr(function, "__name__", repr(function)) if name is None else name
        with defining("Tool", name):
            if isinstance(function, str):
                raise DefinitionError(f"give the name as a keyword: @tool(name={function!r}).")
            context, parameters = functions.read_parameters(function, scope)
            summary, descriptions = functions.read_docstring(function)
            schema = TypedSchema(parameters, descriptions)
            self._define(name, summary if description is None else description, schema, options)
        self._callee = Callee(function, context, takes_rest=True)
        self._function = function
        update_wrapper(self, function, updated=())

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    def bind(self, ctx: Context, arguments: Json) -> Callable[[], Any]:
        return self._callee.bind(ctx, self._schema.load(arguments))


@overload
def tool(
    function: Callable[P, R], /, *, name: str | None = None, description: str | None = None, **options: Unpack[Options]
) -> FunctionTool[P, R]: ...


@overload
def tool(
    *, name: str | None = None, description: str | None = None, **options: Unpack[Options]
) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...


def tool(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    **options: Unpack[Options],
) -> Any:
    """Makes a function a tool: the docstring is the description, and the signature is the schema."""
    # Postponed annotations may name types that are local to the caller.
    scope = sys._getframe(1).f_locals
    define = partial(FunctionTool, name=name, description=description, scope=scope, options=options)
    return define if function is None else define(function)
