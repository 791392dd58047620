"""The gate's tables."""

from approvals.models.audit import Event, Gate
from approvals.models.notifications import Cursor
from approvals.models.people import ApiKey, Scope, User
from approvals.models.policy import PolicyVersion
from approvals.models.requests import Answer, Decision, Hold, HoldKind, Request
from approvals.models.verification import VerificationRecord

__all__ = [
    "Answer",
    "ApiKey",
    "Cursor",
    "Decision",
    "Event",
    "Gate",
    "Hold",
    "HoldKind",
    "PolicyVersion",
    "Request",
    "Scope",
    "User",
    "VerificationRecord",
]
