"""Where the background verification stands, in the signed form in which it is stored."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

from approvals.audit import chain
from approvals.audit.entries import Head
from approvals.values import canonical


@dataclass(frozen=True)
class Progress:
    key: str
    """The public key that must have signed the next event."""
    head: Head = field(default_factory=Head)
    blanked: list[int] = field(default_factory=list)
    """Events without their content, whose erasure is still to be found."""
    time: str = ""
    problem: str = ""

    def signed(self, signer: chain.Signer) -> dict[str, str]:
        text = canonical(asdict(self))
        return {"text": text, "signature": signer.sign(_signed_text(text))}

    @classmethod
    def from_signed(cls, public_key: str, text: str, signature: str) -> Self | None:
        if not chain.is_signed(public_key, _signed_text(text), signature):
            return None
        values = json.loads(text)
        return cls(**values | {"head": Head(*values["head"])})


def _signed_text(text: str) -> bytes:
    return f"okayed-progress-v1\n{text}".encode()
