"""The audit log, and the one row that holds its head."""

import json
from functools import cached_property

from django.db import models

from approvals.audit.chain import GENESIS
from approvals.values import Json


class Gate(models.Model):
    """The one row that every action locks, with all that an action must see at its latest."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    seq = models.BigIntegerField(default=0)
    head = models.CharField(max_length=64, default=GENESIS)
    # The secret of the keyed digests, encrypted with the signing key: only the chain's own key opens it.
    sealed_secret = models.TextField()
    policy_version = models.PositiveIntegerField(default=0)
    policy_digest = models.CharField(max_length=64, default="")
    review_everything = models.BooleanField(default=False)
    halted = models.BooleanField(default=False)

    class Meta:
        constraints = (models.CheckConstraint(name="gate_is_one_row", condition=models.Q(id=1)),)

    def __str__(self) -> str:
        return f"Gate at event {self.seq}"


class Event(models.Model):
    """The signed `body` is the record. The columns before it repeat parts of it, for filtering."""

    seq = models.BigIntegerField(primary_key=True)
    name = models.CharField(max_length=64)
    time = models.DateTimeField()
    actor = models.CharField(max_length=150)
    tool = models.CharField(max_length=200, default="")
    request_id = models.UUIDField(null=True)
    run_id = models.UUIDField(null=True)
    customer_key = models.CharField(max_length=32, default="")
    body = models.TextField()
    signature = models.CharField(max_length=88)
    # Personal content enters the body only as a salted digest, so that both can be erased.
    content = models.TextField(default="")
    salt = models.CharField(max_length=32, default="")

    class Meta:
        indexes = (
            models.Index(
                name="event_of_request", fields=["request_id", "seq"], condition=models.Q(request_id__isnull=False)
            ),
            models.Index(name="event_by_name", fields=["name", "time", "tool"]),
            models.Index(name="event_by_actor", fields=["actor", "name", "time"]),
            models.Index(name="event_of_run", fields=["run_id"], condition=models.Q(run_id__isnull=False)),
            models.Index(name="event_of_customer", fields=["customer_key", "time"]),
        )

    def __str__(self) -> str:
        return f"{self.seq} {self.name}"

    @cached_property
    def signed(self) -> Json:
        body: Json = json.loads(self.body)
        return body

    @cached_property
    def personal(self) -> Json:
        """Empty if there was none, or if it was erased."""
        return json.loads(self.content) if self.content else {}
