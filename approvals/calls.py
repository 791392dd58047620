"""What the gate is told of a tool, and of one call to it."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Self
from uuid import UUID

from approvals.money import Amount, Money
from approvals.values import Json, canonical


@dataclass(frozen=True, kw_only=True)
class ToolSpec:
    name: str
    read_only: bool = False
    idempotent: bool = False
    subject: str | None = None
    amount: Money | None = None
    editable: tuple[str, ...] = ()

    def to_json(self) -> Json:
        return vars(self) | {"amount": self.amount and asdict(self.amount), "editable": list(self.editable)}

    @classmethod
    def from_json(cls, data: Json) -> Self:
        typed: Json = {"amount": data["amount"] and Money(**data["amount"]), "editable": tuple(data["editable"])}
        return cls(**data | typed)


@dataclass(frozen=True, kw_only=True)
class ToolListing:
    """A tool defined in code, as the admin's pages show it."""

    spec: ToolSpec
    description: str
    arguments: tuple[str, ...]
    agents: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Call:
    spec: ToolSpec
    arguments: Json
    facts: dict[str, str] = field(default_factory=dict)
    customer: str = ""
    agent: str = ""
    from_elsewhere: bool = False
    """Its facts are then only the agent's word."""

    @cached_property
    def amount(self) -> Amount | None:
        return self.spec.amount.read(self.arguments) if self.spec.amount else None

    @cached_property
    def subject(self) -> str:
        value = self.arguments.get(self.spec.subject) if self.spec.subject else None
        if value is None:
            return ""
        return value.strip() if isinstance(value, str) else canonical(value)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a call comes from: a run of ours, or a conversation of an agent elsewhere."""

    service: str = ""
    run_id: UUID | None = None
    conversation: str = ""
    body_key: str = ""
    started_by_id: int | None = None
    untrusted: tuple[str, ...] = ()
    """The sources of the outside text that the conversation takes in."""
