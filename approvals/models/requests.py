"""Requests, the decisions on them and the holds that follow."""

import uuid
from enum import StrEnum

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.text import camel_case_to_spaces, capfirst

from approvals import limits, replies, states
from approvals.calls import Call, ToolSpec
from approvals.models.fields import JSONText, Tags
from approvals.models.kinds import KIND, RULES_START
from approvals.models.people import User
from approvals.money import Amount
from approvals.states import Status
from approvals.values import Json

_BY_KIND = ("kind", "created_at", "seq", "amount_minor")


def _among(statuses: tuple[Status, ...]) -> Q:
    return Q(status__in=[status.value for status in statuses])


class Request(models.Model):
    """A call at the gate. Every column that is written is set by an event, so the row can be rebuilt from the log."""

    PERSONAL = frozenset(
        {"conversation", "customer", "subject", "arguments", "facts", "quotes", "later", "proposed", "previous"}
        | {"reason", "message", "result"}
    )
    """The columns that an event keeps in its erasable content."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    seq = models.BigIntegerField(unique=True, help_text="Of the event that submitted it: the order of arrival.")
    created_at = models.DateTimeField()
    status = models.CharField(max_length=16)
    revision = models.PositiveIntegerField(default=1)

    # Where it came from.
    service = models.CharField(max_length=150, default="")
    agent = models.CharField(max_length=200, default="")
    run_id = models.UUIDField(null=True)
    conversation = models.TextField(default="")
    started_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+", db_index=False)
    queued = models.BooleanField(default=False, help_text="An earlier request of its turn is still open.")

    # What a revision freezes.
    tool = models.CharField(max_length=200)
    spec = JSONText()
    arguments = JSONText(default=dict)
    arguments_seq = models.BigIntegerField(help_text="Of the event that last set them: its place in running totals.")
    customer = models.TextField(default="")
    subject = models.TextField(default="")
    amount_minor = models.BigIntegerField(null=True)
    currency = models.CharField(max_length=3, default="")
    facts = JSONText(default=dict)
    facts_at = models.DateTimeField()
    quotes = JSONText(default=dict, help_text='{"customer": [text], "agent": [text]}')
    later = JSONText(default=list, help_text='[{"at": time, "text": text}]: what the customer wrote while it waited.')
    untrusted = JSONText(default=list, help_text="The sources of the outside text that its conversation takes in.")
    proposed = JSONText(null=True, help_text="The model's own arguments, once a reviewer has amended them.")
    previous = JSONText(null=True, help_text='{"arguments": ..., "facts": ...} of the revision before.')

    # Keyed digests, which outlast erasure.
    customer_key = models.CharField(max_length=32, default="")
    subject_key = models.CharField(max_length=32, default="")
    conversation_key = models.CharField(max_length=32, default="")
    target_key = models.CharField(max_length=32, help_text="The tool with its subject, or else with its arguments.")
    body_key = models.CharField(max_length=32, default="", help_text="All that an agent elsewhere submitted.")

    # What policy asks.
    policy_version = models.PositiveIntegerField()
    automatic = models.BooleanField(default=False)
    rules = Tags(default=list)
    why = JSONText(default=list)
    requirements = JSONText(default=list)
    audience = Tags(default=list, help_text="The groups that may decide; empty means any reviewer.")
    approvers = JSONText(default=list)
    deciders = Tags(default=list, help_text="The id of each person who answered any revision, sorted.")
    wait_minutes = models.PositiveIntegerField(default=0, help_text="How long a revision waits for a person.")
    expires_at = models.DateTimeField(null=True, help_text="Of the wait, the approval or the claim.")
    escalates_at = models.DateTimeField(null=True)

    # How it ended.
    decided_at = models.DateTimeField(null=True)
    decided_by = models.CharField(max_length=150, default="")
    reason = models.TextField(default="")
    message = models.TextField(default="", help_text="What the model is told when the call does not run.")
    result = models.TextField(default="")
    rechecks = models.PositiveSmallIntegerField(default=0)
    claimed_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    resolved_by = models.CharField(max_length=150, default="", help_text="Who recorded an unknown outcome.")
    late_outcome = models.CharField(max_length=16, default="", help_text="The true outcome, if it came late.")
    closed_at = models.DateTimeField(null=True)

    kind = models.GeneratedField(expression=KIND, output_field=models.TextField(), db_persist=True)

    class Meta:
        indexes = (
            models.Index(name="request_by_deadline", fields=["status", "expires_at", "seq"]),
            models.Index(name="request_escalation", fields=["escalates_at"], condition=Q(escalates_at__isnull=False)),
            models.Index(name="request_by_status", fields=["status", "seq"]),
            models.Index(name="request_by_age", fields=["status", "created_at"]),
            models.Index(name="request_by_time", fields=["created_at"]),
            models.Index(name="request_by_kind", fields=_BY_KIND),
            models.Index(name="request_kinds_of_deciders", fields=["deciders", *_BY_KIND]),
            models.Index(name="request_kinds_of_customer", fields=["customer_key", *_BY_KIND, "deciders"]),
            models.Index(name="request_by_amount", fields=["currency", "amount_minor", "created_at", "seq"]),
            models.Index(RULES_START, name="request_by_rules"),
            models.Index(name="request_of_service", fields=["service", "seq"]),
            models.Index(name="request_of_tool", fields=["tool", "created_at", "automatic"]),
            models.Index(name="request_of_run", fields=["run_id", "seq"]),
            models.Index(name="request_of_subject", fields=["subject_key", "created_at"]),
            models.Index(name="request_of_customer", fields=["customer_key", "created_at"]),
        )
        constraints = (
            models.CheckConstraint(name="request_status_is_known", condition=_among(tuple(Status))),
            models.CheckConstraint(
                name="request_is_closed_once_it_ends",
                condition=(_among(states.OPEN) & Q(closed_at__isnull=True))
                | (~_among(states.OPEN) & Q(closed_at__isnull=False)),
            ),
        )

    def __str__(self) -> str:
        return f"{self.tool} ({self.status})"

    @classmethod
    def erased_columns(cls) -> Json:
        return {field.name: field.get_default() for field in cls._meta.concrete_fields if field.name in cls.PERSONAL}

    @property
    def is_open(self) -> bool:
        return self.status in states.OPEN

    @property
    def from_elsewhere(self) -> bool:
        """Submitted through the API, by an agent that executes its own calls."""
        return bool(self.body_key)

    @property
    def can_be_retried(self) -> bool:
        spec = self.tool_spec
        recent = self.claimed_at is not None and timezone.now() - self.claimed_at < limits.RETRY_WITHIN
        return (spec.idempotent or spec.read_only) and self.attempts < limits.ATTEMPTS and recent

    @property
    def took_effect(self) -> bool:
        """The tool's own word, however late, outranks what a person recorded."""
        return (self.late_outcome or self.status) == Status.SUCCEEDED

    @property
    def amendment(self) -> str | None:
        """What the model is told of a reviewer's change."""
        return None if self.proposed is None else replies.amendment(self.proposed, self.arguments, self.reason)

    @property
    def reply(self) -> str:
        """What the model is told once the request has ended: always the real result or the real error."""
        return self.reply_with(self.outcome)

    @property
    def outcome(self) -> str:
        return self.result if self.took_effect else self.message

    def reply_with(self, outcome: str) -> str:
        if self.proposed is None or self.status not in (Status.SUCCEEDED, Status.FAILED):
            return outcome
        return f"{self.amendment}\n\n{outcome}"

    @property
    def action(self) -> str:
        """The tool's name in words: "Refund order"."""
        return capfirst(camel_case_to_spaces(self.tool).replace("_", " ").replace("-", " "))

    @property
    def amount(self) -> Amount | None:
        return None if self.amount_minor is None else Amount(self.amount_minor, self.currency)

    @property
    def tool_spec(self) -> ToolSpec:
        return ToolSpec.from_json(self.spec)

    @property
    def call(self) -> Call:
        return Call(
            spec=self.tool_spec,
            arguments=self.arguments,
            facts=self.facts,
            customer=self.customer,
            agent=self.agent,
            from_elsewhere=self.from_elsewhere,
        )


class Answer(StrEnum):
    APPROVE = "approve"
    DECLINE = "decline"
    RETURN = "return"


class Decision(models.Model):
    """One person's answer to one revision."""

    seq = models.BigIntegerField(primary_key=True, help_text="Of its event.")
    request = models.ForeignKey(Request, on_delete=models.PROTECT, related_name="decisions", db_index=False)
    revision = models.PositiveIntegerField()
    user = models.ForeignKey(User, on_delete=models.PROTECT, related_name="decisions", db_index=False)
    answer = models.CharField(max_length=16)
    amended = models.BooleanField(default=False)
    new_authority = models.BooleanField(default=False, help_text="Their roles or groups changed after it was asked.")
    viewed_ms = models.PositiveIntegerField(null=True, help_text="How long the card was open, as the page reports it.")
    created_at = models.DateTimeField()

    class Meta:
        indexes = (models.Index(name="decision_of_person", fields=["user", "created_at"]),)
        constraints = (
            models.UniqueConstraint(name="nobody_counts_twice", fields=["request", "revision", "user", "answer"]),
        )

    def __str__(self) -> str:
        return f"{self.answer} of revision {self.revision}"


class HoldKind(StrEnum):
    DECLINED = "declined"
    AMENDED = "amended"
    RETURNED = "returned"
    DID_NOT_HAPPEN = "did_not_happen"


class Hold(models.Model):
    """While it stands, no side effect is automatic in its conversation, nor for a time for its subject or customer."""

    request = models.ForeignKey(Request, on_delete=models.PROTECT, related_name="holds")
    kind = models.CharField(max_length=16)
    conversation_key = models.CharField(max_length=32)
    subject_key = models.CharField(max_length=32)
    customer_key = models.CharField(max_length=32)
    target_key = models.CharField(max_length=32)
    created_at = models.DateTimeField()
    lifted_at = models.DateTimeField(null=True)

    class Meta:
        indexes = (
            models.Index(name="hold_on_conversation", fields=["conversation_key"]),
            models.Index(name="hold_on_subject", fields=["subject_key", "created_at"]),
            models.Index(name="hold_on_customer", fields=["customer_key", "created_at"]),
        )

    def __str__(self) -> str:
        return f"Hold ({self.kind})"
