"""What a tool is told about the run that calls it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Turn:
    role: Literal["customer", "assistant"]
    text: str


@dataclass(frozen=True, kw_only=True)
class Context:
    """Comes from the run, never from the model."""

    customer: str | None
    run_id: str
    idempotency_key: str
    amended: bool
    transcript: tuple[Turn, ...]
