"""The background job: verify what the log has gained, store how far that got, and write a checkpoint."""

import logging
from dataclasses import replace
from itertools import islice

from django.utils import timezone

from approvals.actors import operator
from approvals.audit import checkpoints
from approvals.audit.findings import Tampered
from approvals.audit.progress import Progress
from approvals.audit.verifier import Verifier
from approvals.models import VerificationRecord
from approvals.queries.events import public_keys, read_log
from approvals.queries.gate import Digests, current_gate, signer
from approvals.queries.snapshot import snapshot
from approvals.queries.verification import FORGED

logger = logging.getLogger(__name__)

BATCH = 2000
_READER = operator("verification")


def verify_more() -> bool:
    """One batch. True if more events wait. Of several workers that try at once, the first to finish counts."""
    Digests(current_gate())  # A process left running with a retired key must store nothing.
    with snapshot():
        keys, record = public_keys(), VerificationRecord.objects.first()
        stored = record and Progress.from_signed(signer().public_key, record.text, record.signature)
        if record and not stored:
            logger.error("%s The log is verified again from its start.", FORGED)
        before = stored or Progress(keys[0])
        after, more = _advance(keys, before)

    now = timezone.now()
    if not _store(replace(after, time=now.isoformat()), instead_of=record):
        return False
    if after.problem and after.problem != before.problem:
        logger.error("The audit log was tampered with. %s", after.problem)
    if after.head != before.head and not more:
        logger.info("%s", checkpoints.make(signer(), after.head, now))
    return more


def _advance(keys: list[str], before: Progress) -> tuple[Progress, bool]:
    """A failure keeps its place, so every later round finds it again until the log is put right."""
    if before.key not in keys:
        return replace(before, problem="The event that changed the signing key is missing or was changed."), False
    verifier = Verifier.resume(keys, before)
    try:
        head, entries = read_log(actor=_READER, after=before.head.seq)
        if head.seq < before.head.seq:
            raise Tampered(head.seq + 1, f"is missing: the log once reached event {before.head.seq}")
        verifier.check_all(islice(entries, BATCH))
        if not (more := next(entries, None) is not None):
            verifier.check_end(head)
    except Tampered as error:
        return replace(before, problem=str(error)), False
    except ValueError:
        return replace(before, problem=f"The log cannot be read beyond event {verifier.head.seq}."), False
    return verifier.progress, more


def _store(progress: Progress, *, instead_of: VerificationRecord | None) -> bool:
    values = progress.signed(signer())
    if instead_of is None:
        return VerificationRecord.objects.get_or_create(id=1, defaults=values)[1]
    return bool(VerificationRecord.objects.filter(signature=instead_of.signature).update(**values))
