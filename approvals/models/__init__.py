"""The gate's tables."""

from approvals.models.audit import Event, Gate
from approvals.models.monitoring import Counters, Heartbeat
from approvals.models.notifications import Cursor
from approvals.models.people import ApiKey, Scope, User
from approvals.models.policy import PolicyVersion
from approvals.models.requests import Answer, Decision, Hold, HoldKind, Request
from approvals.models.verification import VerificationRecord

__all__ = [
    "Answer",
    "ApiKey",
    "Counters",
    "Cursor",
    "Decision",
    "Event",
    "Gate",
    "Heartbeat",
    "Hold",
    "HoldKind",
    "PolicyVersion",
    "Request",
    "Scope",
    "User",
    "VerificationRecord",
]
