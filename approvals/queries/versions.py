"""Published versions of the policy."""

from approvals.actors import Actor, Role
from approvals.errors import NotFound
from approvals.models import PolicyVersion
from approvals.policy.document import Policy
from approvals.queries.paging import Page


def list_versions(*, actor: Actor, before: int | None = None, limit: int = 25) -> Page[PolicyVersion]:
    """Newest first."""
    actor.require(Role.ADMIN)
    versions = PolicyVersion.objects.defer("document").order_by("-number")
    found = list((versions.filter(number__lt=before) if before else versions)[: limit + 1])
    return Page(items=found[:limit], next=found[limit - 1].number if len(found) > limit else None)


def policy_at(*, actor: Actor, number: int) -> Policy:
    """Version 0 is the empty policy that a new installation starts with."""
    actor.require(Role.ADMIN)
    if number == 0:
        return Policy()
    if version := PolicyVersion.objects.filter(number=number).first():
        return version.policy
    raise NotFound(f"There is no version {number} of the policy.")
