"""People and API keys."""

import hashlib
from dataclasses import replace
from enum import StrEnum
from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from approvals.actors import Actor, Channel, Role
from approvals.values import canonical


class User(AbstractBaseUser):
    """Roles and groups sit in the row, so that one read gives a person's whole authority."""

    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    email = models.EmailField(blank=True)
    wants_mail = models.BooleanField(default=True)
    is_active = models.BooleanField(default=True)
    roles = models.JSONField(default=list, blank=True)
    groups = models.JSONField(default=list, blank=True)
    authority_since = models.DateTimeField(default=timezone.now)
    deactivations = models.PositiveIntegerField(default=0)
    # The one link at which the person can set a password. One that was made in the shell has no author.
    link_digest = models.CharField(max_length=64, blank=True)
    link_expires_at = models.DateTimeField(null=True, blank=True)
    link_author = models.ForeignKey("self", null=True, blank=True, on_delete=models.PROTECT, related_name="+")

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"

    class Meta:
        constraints = (models.UniqueConstraint(Lower("username"), name="user_name_any_case"),)

    @property
    def revision(self) -> str:
        """Changes with anything that an admin can edit, so that a form can name the state that it showed."""
        return ApiKey.digest_of(canonical([self.roles, self.groups, self.email, self.is_active]))

    @property
    def has_open_link(self) -> bool:
        """A link is worth no more than its author's authority, so it ends when they stop being an admin."""
        if not self.is_active or self.link_expires_at is None or self.link_expires_at <= timezone.now():
            return False
        return self.link_author is None or self.link_author.as_actor().has(Role.ADMIN)

    def get_session_auth_hash(self) -> str:
        """Reactivating a person does not bring their old sessions back."""
        return f"{super().get_session_auth_hash()}.{self.deactivations}"

    def as_actor(self, channel: Channel = Channel.PAGE) -> Actor:
        return Actor(
            name=self.username,
            channel=channel,
            roles=frozenset(self.roles if self.is_active else ()),
            groups=frozenset(self.groups),
            user_id=self.pk,
        )


class Scope(StrEnum):
    AGENT = "agent"
    REVIEW = "review"
    AUDIT = "audit"
    METRICS = "metrics"

    @property
    def role(self) -> Role:
        return {
            Scope.AGENT: Role.AGENT,
            Scope.REVIEW: Role.REVIEWER,
            Scope.AUDIT: Role.AUDITOR,
            Scope.METRICS: Role.MONITOR,
        }[self]


class ApiKey(models.Model):
    name = models.CharField(max_length=150)
    scope = models.CharField(max_length=16)
    user = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="keys")
    digest = models.CharField(max_length=64, unique=True)
    prefix = models.CharField(max_length=16)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (
            models.CheckConstraint(
                name="key_of_a_service_or_a_person",
                condition=models.Q(scope__in=["agent", "metrics"], user__isnull=True)
                | models.Q(scope__in=["review", "audit"], user__isnull=False),
            ),
        )

    def __str__(self) -> str:
        return f"{self.prefix}… ({self.name}, {self.scope})"

    @staticmethod
    def digest_of(secret: str) -> str:
        # A key is 256 random bits, so a fast hash is enough.
        return hashlib.sha256(secret.encode()).hexdigest()

    def as_actor(self) -> Actor:
        """A person's key has its scope's one role, and only while the person has it."""
        roles = frozenset({Scope(self.scope).role})
        if self.user is None:
            return Actor(name=self.name, channel=Channel.API, roles=roles)
        person = self.user.as_actor(Channel.API)
        return replace(person, roles=person.roles & roles)
