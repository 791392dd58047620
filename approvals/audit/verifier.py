"""Checks a log against a public key. Knows nothing of storage."""

import base64
import json
from collections.abc import Iterable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from approvals.audit import chain
from approvals.audit.entries import Entry, Head, columns_of
from approvals.values import Json


class Unreadable(Exception):
    """The log or the key could not be read, so nothing is proved."""


class Tampered(Exception):
    def __init__(self, seq: int, problem: str) -> None:
        super().__init__(f"Event {seq} {problem}.")
        self.seq = seq


class Verifier:
    """Takes a log's entries in order, in constant memory, and raises Tampered at the first bad one."""

    def __init__(self, public_key: str) -> None:
        try:
            self._key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
        except ValueError:
            raise Unreadable("A public key is 64 hex digits, as `okayed audit public-key` prints it.") from None
        self.head = Head()

    def check(self, entry: Entry) -> Json:
        """Returns the entry's body, which can now be trusted."""
        seq = self.head.seq + 1
        if not all(isinstance(getattr(entry, part), str) for part in Entry.PARTS):
            raise Tampered(seq, "holds something other than text")
        digest = chain.event_hash(entry.body)
        if not self._is_signed(digest, entry.signature):
            doubt = ", or this is not the log's key" if seq == 1 else ""
            raise Tampered(seq, f"does not match its signature: it was changed or forged{doubt}")

        body: Json = json.loads(entry.body)
        if body["seq"] != seq:
            raise Tampered(seq, f"is missing or out of order: event {body['seq']} is in its place")
        if body["prev"] != self.head.hash:
            raise Tampered(seq, "does not link to the event before it")
        for column, value in columns_of(body).items():
            if entry.columns[column] != value:
                raise Tampered(seq, f"differs from its signed body in “{column}”")
        _check_content(seq, entry, body["content"])
        self.head = Head(seq, digest)
        return body

    def check_all(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.check(entry)

    def check_end(self, head: Head) -> None:
        """`head` is where the log's keeper says that it ends. It is not signed, so it catches only a careless cut."""
        if head.seq > self.head.seq:
            raise Tampered(self.head.seq + 1, f"is missing: the log should end at event {head.seq}")
        if head.seq < self.head.seq:
            raise Tampered(head.seq + 1, f"lies beyond the recorded end of the log, event {head.seq}")
        if head.hash != self.head.hash:
            raise Tampered(head.seq, "is not the event that the log is recorded to end with")

    def _is_signed(self, digest: str, signature: str) -> bool:
        try:
            raw = base64.b64decode(signature)
            self._key.verify(raw, chain.signed_text(digest))
        except (ValueError, InvalidSignature):
            return False
        # Decoding forgives stray characters and bits.
        return base64.b64encode(raw).decode() == signature


def report(head: Head) -> str:
    if not head.seq:
        return "Intact, but empty: the log has no events."
    return f"Intact: {head.seq:,} event{'' if head.seq == 1 else 's'}. The last has the hash {head.hash}."


def _check_content(seq: int, entry: Entry, digest: str | None) -> None:
    if digest is None:
        if entry.content or entry.salt:
            raise Tampered(seq, "has content that was never signed")
    elif not entry.content:
        raise Tampered(seq, "has lost its content")
    elif chain.content_digest(entry.salt, entry.content) != digest:
        raise Tampered(seq, "has content that differs from what was signed")
