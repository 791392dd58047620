"""The gate's tables."""

from approvals.models.people import ApiKey, Scope, User

__all__ = ["ApiKey", "Scope", "User"]
