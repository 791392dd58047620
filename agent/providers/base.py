"""What the loop needs of a model provider."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from agent.models import Entry, Setup
from approvals.values import Json


class Stop(Enum):
    DONE = auto()
    CALLS = auto()
    """The only stop at which calls may run."""
    CUT = auto()
    """The reply is incomplete."""
    PAUSED = auto()
    """The provider wants to be called again, with nothing added."""
    REFUSED = auto()
    FULL = auto()
    """The conversation no longer fits."""


@dataclass(frozen=True)
class ProposedCall:
    id: str
    tool: str
    arguments: Any
    """The raw text, if it could not be read."""
    problem: str | None = None
    """Why the arguments could not be read: the call's error result, in full."""


@dataclass(frozen=True)
class Reply:
    content: Any
    stop: Stop
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    read_outside: bool = False
    """A server-side tool brought in outside text."""


class ModelError(Exception):
    """Trying again will not help until someone acts on the message."""


class ModelBusy(ModelError):
    """A passing fault."""

    def __init__(self, message: str, *, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Definable(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def input_schema(self) -> Json: ...


class Provider(Protocol):
    def define(self, tools: Sequence[Definable]) -> list[Json]: ...

    def complete(self, setup: Setup, entries: Sequence[Entry]) -> Reply:
        """One reply; a passing fault is raised, not retried. The same entries must always make the same request."""

    def saying(self, text: str) -> Any:
        """The content of a turn in which the model says only this."""

    def text(self, content: Any) -> str: ...

    def calls(self, content: Any) -> list[ProposedCall]: ...
