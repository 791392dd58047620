"""A call's way from the model's words to the gate: find its tool, validate it, run the tool's own check."""

from collections.abc import Mapping
from typing import Any

from agent import registry
from agent.executor import Fault, Job, Refusal
from agent.models import Run, Setup
from agent.search import SEARCH
from agent.tools import Context, Tool
from approvals import limits
from approvals.calls import Call
from approvals.errors import Invalid, Refused
from approvals.models import Request
from approvals.replies import DO_NOT_RETRY
from approvals.values import Json, canonical, cut, repair


class CheckBroke(Invalid):
    """The check gave no answer, and may give one later."""


def no_such_tool(setup: Setup, name: str) -> Invalid:
    known = ", ".join(setup.tool_names) or "none"
    advice = f"Find one with {SEARCH.name}." if setup.catalogue else f"The tools are: {known}."
    return Invalid(f"There is no tool named {name[: limits.NAME_CHARS]!r}. {advice}")


def tool_of(run: Run, name: str) -> Tool:
    """A run keeps the list of tools that it began with, though some may since have gone."""
    if name not in run.setup.tool_names:
        raise no_such_tool(run.setup, name)
    agent = registry.agents().get(run.agent)
    if agent is None or (tool := agent.tool(name)) is None:
        raise Invalid(f"The tool {name} has been removed, so the call was not executed. {DO_NOT_RETRY}")
    return tool


def unchanged_tool(run: Run, request: Request) -> Tool:
    """The request's tool, if the stored arguments still mean to it what they meant to the reviewer."""
    tool, frozen = tool_of(run, request.tool), request.tool_spec
    try:
        fits = canonical(tool.validate(request.arguments)) == canonical(request.arguments)
    except Refused:
        fits = False
    if not fits or (tool.spec.amount, tool.spec.subject, tool.spec.read_only) != (
        frozen.amount,
        frozen.subject,
        frozen.read_only,
    ):
        raise Invalid(f"The tool {tool.name} changed while this call waited, so it was not executed. {DO_NOT_RETRY}")
    return tool


class Check:
    """Starts at once, so that the checks of one turn run side by side."""

    def __init__(self, run: Run, tool: Tool, ctx: Context, arguments: Json) -> None:
        self._run, self._tool, self._arguments = run, tool, arguments
        self._job = None
        if tool.has_check:
            self._job = Job(tool.bind_check(ctx, arguments), name=f"The check of {tool.name}", timeout=tool.timeout)

    def call(self) -> Call:
        """The call with its facts. Raises Invalid unless the check passed."""
        return Call(
            spec=self._tool.spec,
            arguments=self._arguments,
            facts=self._facts(),
            customer=self._run.customer,
            agent=self._run.agent,
        )

    def _facts(self) -> dict[str, str]:
        if self._job is None:
            return {}
        outcome = self._job.outcome()
        if isinstance(outcome, Refusal):
            raise Invalid(outcome.message)
        if isinstance(outcome, Fault):
            raise CheckBroke(f"The call was not executed, because the check of {self._tool.name} {outcome.cause}.")
        facts: Any = {} if outcome.value is None else outcome.value
        if not isinstance(facts, Mapping) or len(facts) > limits.FACTS:
            raise Invalid(
                f"The call was not executed, because the check of {self._tool.name} must raise ToolError "
                f"or return a dict of at most {limits.FACTS} facts."
            )
        return {
            repair(str(name)[: limits.NAME_CHARS]): cut(str(fact), limits.FACT_CHARS) for name, fact in facts.items()
        }
