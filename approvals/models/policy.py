"""Published versions of the policy."""

from functools import cached_property

from django.db import models

from approvals.policy.document import Policy


class PolicyVersion(models.Model):
    """Never changed: a change publishes the next number."""

    number = models.PositiveIntegerField(primary_key=True)
    document = models.TextField()
    author = models.CharField(max_length=150)
    reason = models.TextField()
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Policy version {self.number}"

    @cached_property
    def policy(self) -> Policy:
        return Policy.model_validate_json(self.document)
