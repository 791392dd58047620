"""The people whom a visitor can sign in as."""

from typing import NamedTuple

from approvals.actors import Role


class Person(NamedTuple):
    username: str
    title: str
    does: str
    role: Role
    groups: tuple[str, ...] = ()


PEOPLE = (
    Person("sam", "Reviewer", "Decides everyday refunds. Start here.", Role.REVIEWER),
    Person("priya", "Finance", "Also decides refunds over $250.", Role.REVIEWER, ("finance",)),
    Person("omar", "Auditor", "Reads the whole history.", Role.AUDITOR),
    Person("alex", "Admin", "Sets which tools need approval.", Role.ADMIN),
)
