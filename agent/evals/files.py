"""Read a cases file, and hold it against the agent's tools before any model is called."""

from collections.abc import Iterator

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic import ValidationError

from agent.agents import Agent
from agent.evals.cases import CallPattern, Case, Given, Line, Outcome, Review, Suite
from agent.tools import Tool
from approvals.policy.document import Part
from approvals.policy.files import read_toml
from approvals.policy.problems import Place, PolicyInvalid, Problem, suggest
from approvals.policy.validation import in_plain_words

_PARTS: dict[str | int, type[Part]] = {
    "cases": Case,
    "conversation": Line,
    "call": CallPattern,
    "results": Given,
    "reviewer": Review,
    "outcome": Outcome,
    "executed": CallPattern,
}


def loads(data: bytes, agent: Agent) -> Suite:
    document = read_toml(data, kind="cases")
    if not document.get("cases") and document.keys() <= Suite.model_fields.keys():
        raise PolicyInvalid([Problem((), "The file has no cases. Begin each with the line [[cases]].")])
    try:
        suite = Suite.model_validate(document)
    except ValidationError as error:
        raise PolicyInvalid(in_plain_words(details, part_at=_part_at) for details in error.errors()) from None
    if problems := list(_problems(suite, agent)):
        raise PolicyInvalid(problems)
    return suite


def _part_at(place: Place) -> type[Part]:
    return next((_PARTS[part] for part in reversed(place) if part in _PARTS), Suite)


def _problems(suite: Suite, agent: Agent) -> Iterator[Problem]:
    for index, given in enumerate(suite.results):
        yield from _in_call(("results", index), given, agent)
    names = set()
    for number, case in enumerate(suite.cases):
        if case.name in names:
            yield Problem(("cases", number, "name"), f"Another case is named “{case.name}”.")
        names.add(case.name)
        yield from _in_case(("cases", number), case, agent)


def _in_case(place: Place, case: Case, agent: Agent) -> Iterator[Problem]:
    if case.call:
        yield from _in_call((*place, "call"), case.call, agent)
    for index, given in enumerate(case.results):
        yield from _in_call((*place, "results", index), given, agent)
    for index, call in enumerate(case.outcome.executed if case.outcome else ()):
        here = (*place, "outcome", "executed", index)
        yield from _in_call(here, call, agent)
        if (tool := agent.tool(call.tool)) and tool.spec.read_only:
            yield Problem((*here, "tool"), f"{tool.name} only reads. List side effects here.")
    editable = {name for tool in agent.tools for name in tool.spec.editable}
    for index, review in enumerate(case.reviewer):
        for name in sorted(review.arguments.keys() - editable):
            message = f"No tool lets a reviewer change “{name}”.{suggest(name, editable)}"
            yield Problem((*place, "reviewer", index, "arguments", name), message)


def _in_call(place: Place, call: CallPattern, agent: Agent) -> Iterator[Problem]:
    if (tool := agent.tool(call.tool)) is None:
        hint = suggest(call.tool, (tool.name for tool in agent.tools))
        yield Problem((*place, "tool"), f"{agent.name} has no tool “{call.tool}”.{hint}")
        return
    if isinstance(call, Given) and call.check_error and not tool.has_check:
        yield Problem((*place, "check_error"), f"{tool.name} has no check.")
    for name, value in call.arguments.items():
        if message := _misfit(tool, name, value):
            yield Problem((*place, "arguments", name), message)


def _misfit(tool: Tool, name: str, value: object) -> str | None:
    """A value that the tool never accepts would blame the model for a slip in the file."""
    known = tool.input_schema.get("properties", {})
    if name not in known:
        return f"{tool.name} has no argument “{name}”.{suggest(name, known)}"
    error = best_match(Draft202012Validator(tool.input_schema).evolve(schema=known[name]).iter_errors(value))
    return f"{error.message}." if error else None
