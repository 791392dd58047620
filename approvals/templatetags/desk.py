"""What the desk's templates work out from a request: `{% load desk %}`."""

from datetime import datetime
from typing import NamedTuple

from django import template

from approvals import quorum, states
from approvals.models import Request
from approvals.pages.desk.cards import version
from approvals.queries.desk import rank
from approvals.values import canonical

register = template.Library()
register.filter(rank)
register.filter(version)


class Difference(NamedTuple):
    name: str
    before: object
    after: object


@register.filter
def moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


@register.filter
def is_waiting(request: Request) -> bool:
    return request.status in states.NEEDS_A_PERSON


@register.filter
def tick(request: Request) -> str:
    return f"{request.id}:{request.revision}"


@register.filter
def still_needs(request: Request) -> str:
    return quorum.describe(request.requirements, request.approvers)


@register.filter
def progress(request: Request) -> str:
    """Such as "1 of 2". Empty when one approval is enough."""
    given = len(request.approvers)
    needed = given + max((quorum.missing(rule, request.approvers) for rule in request.requirements), default=0)
    return f"{given} of {needed}" if needed > 1 else ""


@register.filter
def pairs(mapping: dict[str, object]) -> list[tuple[str, object]]:
    """In a template, `mapping.items` would find a key named "items" first."""
    return list(mapping.items())


@register.filter
def differences(request: Request) -> list[Difference]:
    """What is not as it was in the revision before."""
    if not request.previous:
        return []
    money = request.tool_spec.amount
    found = []
    for part in ("arguments", "facts"):
        old, new = request.previous[part], getattr(request, part)
        for name in old | new:
            if canonical(old.get(name)) == canonical(new.get(name)):
                continue
            if part == "arguments" and money and name == money.field:
                found.append(Difference("Amount", money.read(old), request.amount))
            else:
                found.append(Difference(name, _words(old.get(name)), _words(new.get(name))))
    return found


def _words(value: object) -> str:
    return value if isinstance(value, str) else "nothing" if value is None else canonical(value)
