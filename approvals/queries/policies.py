"""Check a policy against this installation's tools and people."""

from approvals.actors import Actor, Role
from approvals.models import User
from approvals.policy.document import Policy
from approvals.policy.review import Review, review
from approvals.queries.tools import requested_names
from approvals.runner import runner

__all__ = ["Review", "review_policy"]


def review_policy(*, actor: Actor, policy: Policy) -> Review:
    actor.require(Role.ADMIN)
    people = User.objects.filter(is_active=True).values_list("roles", "groups")
    reviewers = [set(groups) for roles, groups in people if Role.REVIEWER in roles]
    return review(policy, listings=runner().tools(), requested=requested_names(), reviewers=reviewers)
