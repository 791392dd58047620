"""How far the log has been verified, and a checkpoint of where it ends now."""

from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from approvals.actors import Actor, Role
from approvals.audit import checkpoints
from approvals.audit.entries import Head
from approvals.audit.progress import Progress
from approvals.models import VerificationRecord
from approvals.queries.gate import Digests, current_gate, signer

FORGED = "The record of the last verification does not match its signature."


class Verification(NamedTuple):
    seq: int
    """Every event up to this one was found intact."""
    time: datetime
    problem: str
    """Empty if none was found."""


def last_verification(*, actor: Actor) -> Verification | None:
    actor.require(Role.AUDITOR)
    if (record := VerificationRecord.objects.first()) is None:
        return None
    if (progress := Progress.from_signed(signer().public_key, record.text, record.signature)) is None:
        return Verification(0, timezone.now(), FORGED)
    seq = min(progress.blanked, default=progress.head.seq + 1) - 1
    return Verification(seq, datetime.fromisoformat(progress.time), progress.problem)


def checkpoint_text(*, actor: Actor) -> str:
    actor.require(Role.AUDITOR)
    gate = current_gate()
    Digests(gate)  # A checkpoint signed with another key would prove nothing.
    return f"{checkpoints.make(signer(), Head(gate.seq, gate.head), timezone.now())}\n"
