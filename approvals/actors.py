"""Who acts, with the authority that they have at that moment."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from approvals.errors import Forbidden
from approvals.values import Json


class Role(StrEnum):
    REVIEWER = "reviewer"
    AUDITOR = "auditor"
    ADMIN = "admin"
    AGENT = "agent"
    """Held by calling services, never by people."""
    MONITOR = "monitor"
    """Held by metrics keys, never by people."""


PERSON_ROLES = (Role.REVIEWER, Role.AUDITOR, Role.ADMIN)


class Channel(StrEnum):
    PAGE = "page"
    API = "api"
    COMMAND = "command"
    SYSTEM = "system"


@dataclass(frozen=True, kw_only=True)
class Actor:
    name: str
    channel: Channel
    roles: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    user_id: int | None = None

    def has(self, *roles: Role) -> bool:
        return not self.roles.isdisjoint(roles)

    def without(self, role: Role) -> Self:
        return replace(self, roles=self.roles - {role})

    def require(self, *roles: Role) -> None:
        if not self.has(*roles):
            raise Forbidden(f"This needs the {' or '.join(roles)} role, which {self.name} does not have here.")

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "user": self.user_id,
            "roles": sorted(self.roles),
            "groups": sorted(self.groups),
            "channel": self.channel,
        }


SYSTEM = Actor(name="system", channel=Channel.SYSTEM)


def service(name: str, *, channel: Channel = Channel.API) -> Actor:
    return Actor(name=name, channel=channel, roles=frozenset({Role.AGENT}))


def operator(name: str) -> Actor:
    """Whoever runs a command: shell access is trusted to administer and audit, but not to decide."""
    return Actor(name=name, channel=Channel.COMMAND, roles=frozenset({Role.ADMIN, Role.AUDITOR}))
