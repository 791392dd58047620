"""Tool search: answers search_tools and unwraps call_tool, so that what the model is sent never changes."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache

from agent import limits
from agent.models import Setup
from agent.providers.base import ProposedCall
from agent.ranking import Index, words
from agent.search_tools import CALL, SEARCH
from approvals.limits import NAME_CHARS, RESULT_CHARS
from approvals.values import cut, dumps

__all__ = ["CALL", "SEARCH", "is_search", "results", "unwrap"]

_BAD_SEARCH = f'search_tools takes only "query": text of at most {NAME_CHARS} characters. Correct it and search again.'
_BAD_CALL = (
    'call_tool takes only "name", which is text, and "arguments", an object that holds all of that tool\'s arguments. '
    "Nothing was done. Correct it and call again."
)
_SUGGESTED_WORDS = 40


def unwrap(setup: Setup, call: ProposedCall) -> ProposedCall:
    """The real call inside a call_tool, and any other as it is. A misuse of either fixed tool gets a `problem`."""
    if not setup.catalogue or call.problem:
        return call
    if call.tool == CALL.name:
        match call.arguments:
            case {"name": str(name), **rest} if rest.keys() <= {"arguments"}:
                call = replace(call, tool=name, arguments=rest.get("arguments", {}))
            case _:
                return replace(call, problem=_BAD_CALL)
    if call.tool == SEARCH.name:
        match call.arguments:
            case {"query": str(query), **rest} if not rest and len(query) <= NAME_CHARS:
                return call
        return replace(call, problem=_BAD_SEARCH)
    return call


def is_search(setup: Setup, call: ProposedCall) -> bool:
    return bool(setup.catalogue) and call.tool == SEARCH.name


def results(setup: Setup, query: str) -> str:
    """What the model is told: whole definitions from the run's own catalogue."""
    matches = _index(setup).matches(query)
    if not matches:
        common = Counter(word for name in setup.tool_names for word in words(name)).most_common(_SUGGESTED_WORDS)
        return (
            "No tool matches. Search again with other words, or tell the customer that you cannot do this. "
            f"The commonest words in the tools' names are: {', '.join(word for word, _ in common)}."
        )
    shown = matches[: limits.SEARCH_RESULTS]
    while len(text := dumps({"tools": shown, "more_matches": len(matches) - len(shown)})) > RESULT_CHARS and shown[1:]:
        shown.pop()
    return cut(text, RESULT_CHARS)


@lru_cache(maxsize=32)
def _index(setup: Setup) -> Index:
    """Setups are equal when their digests are."""
    return Index(setup.catalogue)
