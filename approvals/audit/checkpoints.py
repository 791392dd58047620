"""A checkpoint: one signed line that says where the log ended at some time. Kept elsewhere, it shows a cut tail."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from approvals.audit import chain
from approvals.audit.entries import Head

MARK = "okayed-checkpoint-v1"
_PATTERN = re.compile(MARK + r"\s+(\d{1,18})\s+([0-9a-f]{64})\s+([-0-9T:]{19}Z)\s+([A-Za-z0-9+/]{86}==)")


class Checkpoint(NamedTuple):
    head: Head
    time: str
    signature: str

    def __str__(self) -> str:
        return f"{_statement(self.head, self.time)} {self.signature}"

    def is_signed_by(self, public_key: str) -> bool:
        return chain.is_signed(public_key, _statement(self.head, self.time).encode(), self.signature)


def make(signer: chain.Signer, head: Head, now: datetime) -> Checkpoint:
    time = f"{now.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return Checkpoint(head, time, signer.sign(_statement(head, time).encode()))


def find(lines: Iterable[str]) -> Iterator[Checkpoint]:
    """Passes over the text around them, as in a process log. A damaged one raises ValueError."""
    for number, line in enumerate(lines, start=1):
        found = _PATTERN.findall(line)
        if len(found) != line.count(MARK):
            raise ValueError(f"the checkpoint on line {number} is cut short or damaged")
        for seq, digest, time, signature in found:
            yield Checkpoint(Head(int(seq), digest), time, signature)


def _statement(head: Head, time: str) -> str:
    return f"{MARK} {head.seq} {head.hash} {time}"
