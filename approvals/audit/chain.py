"""How events are hashed and signed. Knows nothing of storage."""

import base64
import hashlib
import hmac
import secrets
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

GENESIS = "0" * 64


def event_hash(body: str) -> str:
    return hashlib.sha256(f"okayed-event-v1\n{body}".encode()).hexdigest()


def content_digest(salt: str, content: str) -> str:
    return hashlib.sha256(f"okayed-content-v1\n{salt}\n{content}".encode()).hexdigest()


def signed_text(digest: str) -> bytes:
    """What an event's signature covers."""
    return f"okayed-signature-v1\n{digest}".encode()


def is_signed(public_key: str, text: bytes, signature: str) -> bool:
    try:
        raw = base64.b64decode(signature)
        VerifyKey(bytes.fromhex(public_key)).verify(text, raw)
    except (ValueError, BadSignatureError):
        return False
    # Decoding forgives stray characters and bits.
    return base64.b64encode(raw).decode() == signature


def keyed_digest(secret: bytes, text: str) -> str:
    """Lets holds and totals recognise a customer or subject whose content was erased."""
    return hmac.digest(secret, text.encode(), "sha256")[:16].hex()


class WrongKey(Exception):
    pass


class Signer:
    def __init__(self, seed: str) -> None:
        try:
            self._key = SigningKey(bytes.fromhex(seed))
        except ValueError:
            raise WrongKey("A signing key is 64 hex digits. Make one with `openssl rand -hex 32`.") from None
        sealing_key = hashlib.sha256(b"okayed-seal-v1\n" + bytes(self._key)).digest()
        self._box = Fernet(base64.urlsafe_b64encode(sealing_key))

    @property
    def public_key(self) -> str:
        return bytes(self._key.verify_key).hex()

    def sign(self, text: bytes) -> str:
        return base64.b64encode(self._key.sign(text).signature).decode()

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
