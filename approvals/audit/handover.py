"""Changing the signing key: the old key signs an event that names the new one, and the new key countersigns it."""

from collections.abc import Sequence

from approvals.audit import chain
from approvals.values import Json

EVENT = "signing_key.changed"


def data(new: chain.Signer, *, earlier: Sequence[str], prev: str) -> Json:
    keys = [*earlier, new.public_key]
    return {"keys": keys, "countersignature": new.sign(_signed_text(keys, prev))}


def is_countersigned(body: Json) -> bool:
    """The countersignature covers the log so far, so a retired key cannot rewrite what came before."""
    keys = body["data"]["keys"]
    return chain.is_signed(keys[-1], _signed_text(keys, body["prev"]), body["data"]["countersignature"])


def _signed_text(keys: Sequence[str], prev: str) -> bytes:
    return "\n".join(["okayed-handover-v1", prev, *keys]).encode()
