"""Who has an account, and whether there are enough of them for the rules."""

from collections import Counter
from typing import NamedTuple

from approvals.actors import Actor, Role
from approvals.errors import NotFound
from approvals.models import ApiKey, User
from approvals.policy.document import Rule
from approvals.queries.gate import current_gate, policy_of


class Shortfall(NamedTuple):
    tool: str
    rule: Rule
    reviewers: int


def list_people(*, actor: Actor) -> list[User]:
    """Those who wait for a role come first, and the deactivated last."""
    actor.require(Role.ADMIN)
    people = User.objects.select_related("link_author")
    return sorted(people, key=lambda user: (not user.is_active, bool(user.roles), user.username.casefold()))


def get_person(*, actor: Actor, user_id: int) -> User:
    actor.require(Role.ADMIN)
    if (user := User.objects.filter(pk=user_id).first()) is None:
        raise NotFound("There is no such person.")
    return user


def person_named(*, actor: Actor, name: str) -> User:
    actor.require(Role.ADMIN)
    if (user := User.objects.filter(username__iexact=name).first()) is None:
        raise NotFound(f"There is no user named {name}.")
    return user


def holder_of_link(*, token: str) -> User:
    user = User.objects.filter(link_digest=ApiKey.digest_of(token)).first()
    if user is None or not user.has_open_link:
        raise NotFound("This link has been used, has expired or was replaced. Ask your admin for a new one.")
    return user


def active_people(role: Role) -> list[User]:
    return [user for user in User.objects.filter(is_active=True) if role in user.roles]


def known_groups(*, actor: Actor) -> list[str]:
    """Those that a person is in or a rule names."""
    actor.require(Role.ADMIN)
    groups = {group for theirs in User.objects.values_list("groups", flat=True) for group in theirs}
    for _, rule in _review_rules():
        groups |= {rule.group, rule.escalate and rule.escalate.group}
    return sorted(groups - {None})


def shortfalls(*, actor: Actor) -> list[Shortfall]:
    """The rules that need more approvals than there are active reviewers to give them."""
    actor.require(Role.ADMIN)
    sizes = Counter(group for user in active_people(Role.REVIEWER) for group in [None, *user.groups])
    return [
        Shortfall(tool, rule, sizes[rule.group]) for tool, rule in _review_rules() if sizes[rule.group] < rule.approvals
    ]


def _review_rules() -> list[tuple[str, Rule]]:
    tools = policy_of(current_gate()).tools.items()
    return [(name, rule) for name, tool in tools for rule in tool.rules if rule.enabled and rule.then == "review"]
