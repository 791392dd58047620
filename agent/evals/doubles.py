"""Answer for every tool from the cases file, so that none of their code runs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from agent.evals.cases import CallPattern, Given
from agent.tools import Context, Tool, ToolError
from approvals.errors import Refused
from approvals.values import Json


@dataclass
class Script:
    """One run's answers. The first that matches a call is used."""

    results: Sequence[Given]
    unanswered: list[tuple[str, Json]] = field(default_factory=list)


def differences(tool: Tool, expected: CallPattern, arguments: Json) -> list[str]:
    """The arguments that are not as expected, once both sides are as the tool would receive them."""
    wanted = arguments | expected.arguments
    with suppress(Refused):
        wanted = tool.validate(wanted)
    return [name for name in expected.arguments if name not in arguments or arguments[name] != wanted.get(name)]


class Doubles:
    """Disarms the tools themselves, for the life of the process: no path is left to a real handler or check."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self.scripts: dict[str, Script] = {}
        """By run."""
        for tool in tools:
            vars(tool).update(bind=_binder(self._call, tool), bind_check=_binder(self._check, tool))

    def _call(self, tool: Tool, ctx: Context, arguments: Json) -> Any:
        given = self._given(tool, ctx, arguments)
        if given is None and tool.spec.read_only:
            self.scripts[ctx.run_id].unanswered.append((tool.name, arguments))
            raise ToolError(f"{tool.name} is not available.")
        if given and given.error:
            raise ToolError(given.error)
        return given.result if given else None

    def _check(self, tool: Tool, ctx: Context, arguments: Json) -> None:
        if (given := self._given(tool, ctx, arguments)) and given.check_error:
            raise ToolError(given.check_error)

    def _given(self, tool: Tool, ctx: Context, arguments: Json) -> Given | None:
        for_tool = (given for given in self.scripts[ctx.run_id].results if given.tool == tool.name)
        return next((given for given in for_tool if not differences(tool, given, arguments)), None)


def _binder(answer: Callable[[Tool, Context, Json], Any], tool: Tool) -> Callable[..., Callable[[], Any]]:
    return lambda ctx, arguments: partial(answer, tool, ctx, arguments)
