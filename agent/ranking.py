"""Rank tool definitions by how well they match a few words: BM25 over names, descriptions and argument names."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from agent.tools.closing import nodes
from approvals.values import Json

_NAME_WEIGHT = 3
_SATURATION, _LENGTH_EFFECT = 1.2, 0.5
_FILLER = re.compile(r"a|an|and|by|for|from|i|in|is|it|my|of|on|or|s|the|to|with")


class Index:
    def __init__(self, definitions: Sequence[Json]) -> None:
        self._tools = [(definition, _counted(definition)) for definition in definitions]
        self._mean_length = sum(counts.total() for _, counts in self._tools) / len(self._tools) or 1
        spread = Counter(term for _, counts in self._tools for term in counts)
        self._rarity = {term: math.log(1 + (len(self._tools) - n + 0.5) / (n + 0.5)) for term, n in spread.items()}

    def matches(self, query: str) -> list[Json]:
        """Best first, and a tool asked for by name before any other."""
        terms = sorted(self._rarity.keys() & _terms(query))
        scored = [
            (math.inf if definition["name"] == query.strip() else self._score(terms, counts), definition)
            for definition, counts in self._tools
        ]
        return [definition for score, definition in sorted(scored, key=lambda pair: -pair[0]) if score]

    def _score(self, terms: list[str], counts: Counter[str]) -> float:
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * counts.total() / self._mean_length)
        return sum(self._rarity[term] * counts[term] / (counts[term] + damping) for term in terms)


def words(text: str) -> list[str]:
    """Those of snake_case and camelCase too."""
    parts = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", text).casefold())
    return [word for word in parts if not _FILLER.fullmatch(word)]


def _counted(definition: Json) -> Counter[str]:
    arguments = " ".join(name for node in nodes(definition["input_schema"]) for name in node.get("properties", ()))
    return Counter(_terms(definition["name"]) * _NAME_WEIGHT + _terms(f"{definition['description']} {arguments}"))


def _terms(text: str) -> list[str]:
    return [_stem(word) for word in words(text)]


def _stem(word: str) -> str:
    """Crude, but the same for "address" and "addresses", "policy" and "policies", "ship" and "shipping"."""
    bare = re.sub(r"(?<=..)(?:ing|ed|e|s)+$", "", word)
    return re.sub(r"(?<=.)(\D)\1$", r"\1", re.sub(r"y$", "i", bare))
