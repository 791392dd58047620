"""What is wrong with a policy, and where."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from approvals.errors import Invalid

Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    place: Place
    """For example ("tools", "refund_order", "rules", 0, "over"). Empty for the policy as a whole."""
    message: str

    def __str__(self) -> str:
        """Rules are counted from one, as a person counts them."""
        where = "".join(f" #{part + 1}" if isinstance(part, int) else f".{key(part)}" for part in self.place)
        where = re.sub(r"( #\d+)\.", r"\1, ", where.removeprefix("."))
        return f"{where}: {self.message}" if where else self.message


class PolicyInvalid(Invalid):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, self.problems)))


def key(name: str) -> str:
    """A key as TOML spells it."""
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to append, or nothing if no known word is close."""
    spellings = {name.casefold(): name for name in known}
    close = get_close_matches(word[:200].casefold(), spellings, n=1)
    return f" Did you mean “{spellings[close[0]]}”?" if close else ""
