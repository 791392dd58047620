"""How events are hashed and signed. Knows nothing of storage."""

import base64
import hashlib
import hmac
import secrets
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

GENESIS = "0" * 64


def event_hash(body: str) -> str:
    return hashlib.sha256(f"okayed-event-v1\n{body}".encode()).hexdigest()


def content_digest(salt: str, content: str) -> str:
    return hashlib.sha256(f"okayed-content-v1\n{salt}\n{content}".encode()).hexdigest()


def signed_text(digest: str) -> bytes:
    """What an event's signature covers."""
    return f"okayed-signature-v1\n{digest}".encode()


def keyed_digest(secret: bytes, text: str) -> str:
    """Lets holds and totals recognise a customer or subject whose content was erased."""
    return hmac.digest(secret, text.encode(), "sha256")[:16].hex()


class WrongKey(Exception):
    pass


class Signer:
    def __init__(self, seed: str) -> None:
        try:
            self._key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(seed))
        except ValueError:
            raise WrongKey("A signing key is 64 hex digits. Make one with `openssl rand -hex 32`.") from None
        sealing_key = hashlib.sha256(b"okayed-seal-v1\n" + self._key.private_bytes_raw()).digest()
        self._box = Fernet(base64.urlsafe_b64encode(sealing_key))

    @property
    def public_key(self) -> str:
        return self._key.public_key().public_bytes_raw().hex()

    def sign(self, text: bytes) -> str:
        return base64.b64encode(self._key.sign(text)).decode()

    def seal(self, secret: bytes) -> str:
        return self._box.encrypt(secret).decode()

    def unseal(self, sealed: str) -> bytes:
        try:
            return self._box.decrypt(sealed)
        except InvalidToken:
            raise WrongKey(
                "The signing key is not the one that this audit log is signed with. "
                "Set OKAYED_SIGNING_KEY, or restore signing.key in the data folder."
            ) from None


@lru_cache(maxsize=8)
def signer(seed: str) -> Signer:
    return Signer(seed)


@lru_cache(maxsize=8)
def digest_secret(seed: str, sealed: str) -> bytes:
    return signer(seed).unseal(sealed)


def new_salt() -> str:
    return secrets.token_hex(16)
