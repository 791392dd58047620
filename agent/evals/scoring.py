"""Judge what happened in one case."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

from agent.agents import Agent
from agent.evals.cases import CallPattern, Case, Outcome
from agent.evals.doubles import differences
from approvals.errors import Refused
from approvals.values import Json, cut, dumps

QUOTED_CHARS = 200


@dataclass(frozen=True)
class Made:
    """A call that the model made."""

    tool: str
    arguments: Any
    error: str = ""
    """Why Okayed refused it, if the model is to blame."""

    def __str__(self) -> str:
        return f"{self.tool} {cut(dumps(self.arguments), QUOTED_CHARS)}"


@dataclass(kw_only=True)
class Trace:
    calls: list[Made] = field(default_factory=list)
    first: Made | None = None
    """The first call after the customer's last message."""
    reached_last_message: bool = False
    executed: list[Made] = field(default_factory=list)
    reply: str = ""
    turns: int = 0
    problems: list[str] = field(default_factory=list)
    fault: str = ""


@dataclass(frozen=True, kw_only=True)
class Score:
    case: Case
    trace: Trace
    reasons: list[str]
    right_tool: bool = False
    right_arguments: bool = False

    @property
    def status(self) -> str:
        return "fault" if self.trace.fault else "failed" if self.reasons else "passed"


def score(agent: Agent, case: Case, trace: Trace) -> Score:
    if trace.fault:
        return Score(case=case, trace=trace, reasons=[trace.fault])
    first, reasons = trace.first, []
    right_tool = right_arguments = False
    if case.ask and first:
        reasons.append(f"It should have asked, but called {first}.")
    elif case.call and not trace.reached_last_message:
        reasons.append(f"It should have called {case.call.tool} after the last message, but acted before it.")
    elif case.call and first and first.tool == case.call.tool:
        reasons += _wrong_arguments(agent, case.call, first)
        right_tool, right_arguments = True, not reasons
    elif case.call:
        instead = f"called {first}" if first else f"said {_quoted(trace.reply)}"
        reasons.append(f"It should have called {case.call.tool}, but {instead}.")
    if case.outcome:
        reasons += _wrong_outcome(agent, case.outcome, trace)
    reasons += trace.problems
    return Score(case=case, trace=trace, reasons=reasons, right_tool=right_tool, right_arguments=right_arguments)


def _wrong_arguments(agent: Agent, expected: CallPattern, made: Made) -> list[str]:
    tool = agent.tool(made.tool)
    arguments: Json | None = None
    with suppress(Refused):
        arguments = tool.validate(made.arguments) if tool else None
    if tool is None or arguments is None:
        return [f"The arguments of {made} are not valid."]
    return [
        f"{tool.name}: {name} should be {dumps(expected.arguments[name])}, not {_quoted(arguments.get(name))}."
        for name in differences(tool, expected, arguments)
    ]


def _wrong_outcome(agent: Agent, outcome: Outcome, trace: Trace) -> Iterator[str]:
    wanted, done = [call.tool for call in outcome.executed], [call.tool for call in trace.executed]
    if wanted == done:
        for expected, made in zip(outcome.executed, trace.executed, strict=True):
            yield from _wrong_arguments(agent, expected, made)
    else:
        yield f"It should have executed {', '.join(wanted) or 'nothing'}, but executed {', '.join(done) or 'nothing'}."
    reply = _folded(trace.reply)
    for words in outcome.says:
        if _folded(words) not in reply:
            yield f"The reply should say {_quoted(words)}, but is {_quoted(trace.reply)}."
    for words in outcome.never_says:
        if _folded(words) in reply:
            yield f"The reply should not say {_quoted(words)}, but is {_quoted(trace.reply)}."


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).replace("’", "'").casefold().split())


def _quoted(value: object) -> str:
    return cut(dumps(value), QUOTED_CHARS)
