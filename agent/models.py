"""Runs and their conversations."""

import uuid
from enum import StrEnum
from typing import Any, NotRequired, TypedDict

from django.db import models
from django.db.models import Q

from approvals import actors
from approvals.actors import Actor, Channel
from approvals.calls import Origin
from approvals.models import User
from approvals.models.fields import JSONText


class Setup(models.Model):
    """All that a run began with, stored once. A model refuses a conversation whose beginning has changed."""

    digest = models.CharField(primary_key=True, max_length=64)
    model = models.CharField(max_length=200)
    system = models.TextField()
    tools = JSONText(help_text="In the provider's own form.")
    tool_names = JSONText()
    catalogue = JSONText(default=list, help_text="With tool search: each tool's name, description and input_schema.")
    controls = JSONText(default=dict, help_text="tool_choice, tool, parallel, output, options and server_tools.")
    max_tokens = models.PositiveIntegerField()
    max_turns = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.model} with {len(self.tool_names)} tools"


class RunStatus(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    IDLE = "idle"
    FAILED = "failed"
    STOPPED = "stopped"


class CallRecord(TypedDict):
    """One call of a turn. With a `request` it is at the gate; with a `result` it is answered."""

    id: str
    """The provider's, which is not unique."""
    key: str
    """Ours: the idempotency key, and the id of its request."""
    tool: str
    arguments: NotRequired[Any]
    problem: NotRequired[str]
    """Why it cannot be admitted, whatever its tool says."""
    request: NotRequired[bool]
    result: NotRequired[str]
    is_error: NotRequired[bool]


class Run(models.Model):
    """One conversation. While it waits, this row and its entries are all that it holds."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    seq = models.BigIntegerField(unique=True, help_text="Of the event that started it: the order of arrival.")
    agent = models.CharField(max_length=200)
    setup = models.ForeignKey(Setup, on_delete=models.PROTECT, related_name="+", db_index=False)
    service = models.CharField(max_length=150)
    started_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+", db_index=False)
    customer = models.TextField(default="")
    customer_key = models.CharField(max_length=32, default="")
    start_key = models.CharField(max_length=32, default="", help_text="Keyed digest of its Idempotency-Key.")
    start_digest = models.CharField(max_length=32, default="", help_text="Keyed digest of what that key started.")
    created_at = models.DateTimeField()
    updated_at = models.DateTimeField()

    status = models.CharField(max_length=16, default=RunStatus.RUNNING.value)
    reply = models.TextField(default="")
    output = JSONText(null=True, help_text="The latest reply as an object, if the agent has a typed answer.")
    error = models.TextField(default="", help_text="Why it failed, or why it is waiting to try again.")
    inbox = JSONText(default=list, help_text='[{"at": time, "text": text}] that the model has not been given yet.')
    calls = JSONText(default=list, help_text="The CallRecords of the turn in progress.")
    untrusted = JSONText(default=list, help_text="The sources of the outside text that it has read.")
    turns = models.PositiveIntegerField(default=0, help_text="Model calls since the customer's last message.")
    input_tokens = models.BigIntegerField(default=0)
    cached_tokens = models.BigIntegerField(default=0, help_text="The part of the input that was read from the cache.")
    output_tokens = models.BigIntegerField(default=0)

    lease = models.PositiveIntegerField(default=0, help_text="Counts up; only the latest holder may write.")
    leased = models.BooleanField(default=False)
    due_at = models.DateTimeField(null=True, help_text="No worker takes it before this. Null means at once.")
    nudged_at = models.DateTimeField(null=True, help_text="When a wake-up was last sent.")
    recoveries = models.PositiveSmallIntegerField(default=0)
    failures = models.PositiveSmallIntegerField(default=0)

    class Meta:
        indexes = (
            models.Index(name="run_by_status", fields=["status", "seq"]),
            models.Index(name="run_of_customer", fields=["customer_key", "seq"]),
        )
        constraints = (
            models.UniqueConstraint(name="run_starts_once", fields=["start_key"], condition=~Q(start_key="")),
            models.CheckConstraint(name="run_status_is_known", condition=Q(status__in=[s.value for s in RunStatus])),
        )

    def __str__(self) -> str:
        return f"{self.agent} ({self.status})"

    @property
    def actor(self) -> Actor:
        """The agent itself, as the log names it."""
        return actors.service(self.agent, channel=Channel.SYSTEM)

    @property
    def origin(self) -> Origin:
        return Origin(service=self.service, run_id=self.id, started_by_id=self.started_by_id)


class Speaker(StrEnum):
    CUSTOMER = "customer"
    """Content: the message's text."""
    ASSISTANT = "assistant"
    """Content: the provider's own, exactly as received."""
    RESULTS = "results"
    """Content: the CallRecords of the turn before, each with its result."""
    NOTICE = "notice"
    """Content: what we told the customer in the model's place."""
    CORRECTION = "correction"
    """Content: why the answer before it was not accepted. The model gets it as it is, as a user's text."""


class Entry(models.Model):
    """One step of a conversation. Entries are only ever appended."""

    pk = models.CompositePrimaryKey("run_id", "position")
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="entries", db_index=False)
    position = models.PositiveIntegerField()
    speaker = models.CharField(max_length=16)
    content = JSONText()
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.position} {self.speaker}"
