"""The receivers that the environment names. Settings import this. No error repeats a value, since most are secret."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parseaddr
from urllib.parse import SplitResult, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

SECRET_BYTES = 24
GATHER_SECONDS = 60
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SMTP_PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}


@dataclass(frozen=True)
class Smtp:
    sender: str
    host: str
    port: int
    username: str
    password: str = field(repr=False)
    starttls: bool
    tls: bool


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Config:
    smtp: Smtp | None
    slack: Address | None
    webhooks: tuple[Address, ...]
    secrets: tuple[bytes, ...] = field(repr=False)
    gather_seconds: int


def from_environment(environment: Mapping[str, str]) -> Config:
    def read(name: str) -> str:
        return environment.get(name, "").strip()

    for pair in (("OKAYED_SMTP_URL", "OKAYED_MAIL_FROM"), ("OKAYED_WEBHOOK_URL", "OKAYED_WEBHOOK_SECRET")):
        for given, needed in (pair, pair[::-1]):
            if read(given) and not read(needed):
                raise ImproperlyConfigured(f"{given} is set but {needed} is not. Set both.")
    seconds = read("OKAYED_NOTIFY_SECONDS") or str(GATHER_SECONDS)
    if not seconds.isdecimal() or len(seconds) > 4 or int(seconds) > 3600:
        raise ImproperlyConfigured(f"OKAYED_NOTIFY_SECONDS must be a whole number from 0 to 3600, not {seconds!r}.")

    smtp, slack, webhooks = read("OKAYED_SMTP_URL"), read("OKAYED_SLACK_URL"), read("OKAYED_WEBHOOK_URL").split()
    if (smtp or slack or webhooks) and not read("OKAYED_URL"):
        raise ImproperlyConfigured("Notifications carry a link, so set OKAYED_URL to the public address too.")
    return Config(
        smtp=_smtp(smtp, sender=read("OKAYED_MAIL_FROM")) if smtp else None,
        slack=_address("OKAYED_SLACK_URL", slack) if slack else None,
        webhooks=tuple(_address("OKAYED_WEBHOOK_URL", url) for url in dict.fromkeys(webhooks)),
        secrets=tuple(map(_secret, read("OKAYED_WEBHOOK_SECRET").split())),
        gather_seconds=int(seconds),
    )


def _split(name: str, url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        _ = parts.port, (parts.hostname or "").encode("idna")
    except ValueError:
        raise ImproperlyConfigured(f"{name} has a malformed host or port. Percent-encode any password in it.") from None
    if " " in url or not url.isprintable():
        raise ImproperlyConfigured(f"{name} has a space or a control character in its address.")
    return parts


def _address(name: str, url: str) -> Address:
    parts = _split(name, url)
    if not parts.hostname or not (parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)):
        raise ImproperlyConfigured(f"{name} must be an https:// address. Only localhost may use http://.")
    return Address(url)


def _smtp(url: str, *, sender: str) -> Smtp:
    parts = _split("OKAYED_SMTP_URL", url)
    if parts.scheme not in _SMTP_PORTS or not parts.hostname or parts.path.strip("/") or parts.query or parts.fragment:
        raise ImproperlyConfigured(
            "OKAYED_SMTP_URL must look like smtp://user:password@host:587, with smtp, smtps or smtp+plain."
        )
    mailbox, _, domain = parseaddr(sender)[1].rpartition("@")
    if not mailbox or not domain or not sender.isprintable():
        raise ImproperlyConfigured(f"OKAYED_MAIL_FROM must look like Okayed <okayed@example.com>, not {sender!r}.")
    return Smtp(
        sender=sender,
        host=parts.hostname,
        port=parts.port or _SMTP_PORTS[parts.scheme],
        username=unquote(parts.username or ""),
        password=unquote(parts.password or ""),
        starttls=parts.scheme == "smtp",
        tls=parts.scheme == "smtps",
    )


def _secret(text: str) -> bytes:
    encoded = text.removeprefix("whsec_")
    try:
        secret = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        secret = b""
    if len(secret) < SECRET_BYTES:
        raise ImproperlyConfigured(
            f"OKAYED_WEBHOOK_SECRET must be {SECRET_BYTES} or more bytes in base64: try `openssl rand -base64 32`."
        )
    return secret
