"""Checks a log against a public key. Knows nothing of storage."""

import json
from collections.abc import Iterable, Sequence
from typing import Self

from approvals.audit import chain, handover
from approvals.audit.checkpoints import Checkpoint
from approvals.audit.entries import ERASURE, Entry, Head, columns_of, first_difference
from approvals.audit.executions import Executions
from approvals.audit.findings import Tampered, Unreadable
from approvals.audit.progress import Progress
from approvals.values import Json


class Verifier:
    """Takes a log's entries in order, and raises Tampered at the first bad one."""

    def __init__(self, keys: Sequence[str], checkpoints: Iterable[Checkpoint] = ()) -> None:
        """The first of `keys` must have signed the first event, and the log must hand over to the others in turn."""
        self.head = Head()
        self._key, *self._later_keys = keys
        self._checkpoints = sorted(checkpoints, reverse=True)
        self._blanked: set[int] = set()
        self._executions: Executions | None = Executions()
        self._pass_checkpoints()

    @classmethod
    def resume(cls, keys: Sequence[str], progress: Progress) -> Self:
        """Traces no executions, since their approvals may lie before the place where it starts."""
        verifier = cls(keys[keys.index(progress.key) :])
        verifier.head, verifier._blanked, verifier._executions = progress.head, set(progress.blanked), None
        return verifier

    @property
    def progress(self) -> Progress:
        return Progress(self._key, self.head, sorted(self._blanked))

    def check(self, entry: Entry) -> None:
        seq = self.head.seq + 1
        if not all(isinstance(getattr(entry, part), str) for part in Entry.PARTS):
            raise Tampered(seq, "holds something other than text")
        digest = chain.event_hash(entry.body)
        if not chain.is_signed(self._key, chain.signed_text(digest), entry.signature):
            doubt = ", or this is not the log's key" if seq == 1 else ""
            raise Tampered(seq, f"does not match its signature: it was changed or forged{doubt}")

        body: Json = json.loads(entry.body)
        if body["seq"] != seq:
            raise Tampered(seq, f"is missing or out of order: event {body['seq']} is in its place")
        if body["prev"] != self.head.hash:
            raise Tampered(seq, "does not link to the event before it")
        if column := first_difference(columns_of(body), entry.columns):
            raise Tampered(seq, f"differs from its signed body in “{column}”")
        self._check_content(seq, entry, body["content"])
        if body["name"] == ERASURE:
            self._blanked.difference_update(body["data"]["events"])
        elif body["name"] == handover.EVENT:
            self._change_key(body)
        if self._executions:
            self._executions.follow(body)
        self.head = Head(seq, digest)
        self._pass_checkpoints()

    def check_all(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.check(entry)

    def check_end(self, head: Head) -> None:
        """`head` is where the log's keeper says that it ends. It is not signed, so it catches only a careless cut."""
        if self._blanked:
            raise Tampered(min(self._blanked), "has lost its content, and no erasure accounts for it")
        if head.seq > self.head.seq:
            raise Tampered(self.head.seq + 1, f"is missing: the log should end at event {head.seq}")
        if head.seq < self.head.seq:
            raise Tampered(head.seq + 1, f"lies beyond the recorded end of the log, event {head.seq}")
        if head.hash != self.head.hash:
            raise Tampered(head.seq, "is not the event that the log is recorded to end with")
        if self._later_keys:
            raise Tampered(head.seq + 1, f"is missing: the log never hands over to the key {self._later_keys[0]}")
        if self._checkpoints:
            beyond = self._checkpoints[-1]
            self._require_signed(beyond)
            raise Tampered(head.seq + 1, f"is missing: the checkpoint of {beyond.time} has event {beyond.head.seq}")

    def _check_content(self, seq: int, entry: Entry, digest: str | None) -> None:
        if digest is None:
            if entry.content or entry.salt:
                raise Tampered(seq, "has content that was never signed")
        elif not entry.content and not entry.salt:
            self._blanked.add(seq)
        elif chain.content_digest(entry.salt, entry.content) != digest:
            raise Tampered(seq, "has content that differs from what was signed")

    def _change_key(self, body: Json) -> None:
        self._key = body["data"]["keys"][-1]
        expected = self._later_keys.pop(0) if self._later_keys else self._key
        if self._key != expected or not handover.is_countersigned(body):
            raise Tampered(body["seq"], "hands the log over to a key that never took it")

    def _pass_checkpoints(self) -> None:
        while self._checkpoints and self._checkpoints[-1].head.seq == self.head.seq:
            checkpoint = self._checkpoints.pop()
            self._require_signed(checkpoint)
            if checkpoint.head != self.head:
                problem = f"is not the one in the checkpoint of {checkpoint.time}: it or earlier events were replaced"
                raise Tampered(self.head.seq, problem)

    def _require_signed(self, checkpoint: Checkpoint) -> None:
        if not checkpoint.is_signed_by(self._key):
            raise Unreadable(
                f"The checkpoint of event {checkpoint.head.seq} is not signed with the key that the log has at event "
                f"{self.head.seq}: it was changed, it is of another log, or the log has lost a change of key."
            )


def report(head: Head, checkpoints: Sequence[Checkpoint] = ()) -> str:
    if not head.seq:
        return "Intact, but empty: the log has no events."
    text = f"Intact: {head.seq:,} event{'' if head.seq == 1 else 's'}. The last has the hash {head.hash}."
    if checkpoints:
        text += f" It agrees with every checkpoint given, up to event {max(checkpoints).head.seq:,}."
    return text
