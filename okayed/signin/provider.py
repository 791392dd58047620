"""The single sign-on provider that the environment names. Settings import this, so it imports no allauth."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

_REQUIRED = ("OKAYED_OIDC_URL", "OKAYED_OIDC_CLIENT_ID", "OKAYED_OIDC_CLIENT_SECRET")
_DISCOVERY = "/.well-known/openid-configuration"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Provider:
    url: str
    client_id: str
    secret: str = field(repr=False)
    label: str

    @property
    def id(self) -> str:
        """Follows the address, so that another provider's user 1 never becomes this one's user 1."""
        return f"oidc-{hashlib.sha256(self.url.encode()).hexdigest()[:16]}"

    def for_allauth(self) -> dict[str, Any]:
        app = {
            "provider_id": self.id,
            "name": self.label,
            "client_id": self.client_id,
            "secret": self.secret,
            "settings": {"server_url": self.url, "oauth_pkce_enabled": True},
        }
        return {"openid_connect": {"APPS": [app]}}


def from_environment(environment: Mapping[str, str]) -> Provider | None:
    values = {name: environment.get(name, "").strip() for name in _REQUIRED}
    label = environment.get("OKAYED_OIDC_LABEL", "").strip()
    if not label and not any(values.values()):
        return None
    if missing := [name for name, value in values.items() if not value]:
        raise ImproperlyConfigured(f"Single sign-on is only partly set up. Set {' and '.join(missing)} too.")
    url, client_id, secret = values.values()
    if not _is_private_channel(url):
        raise ImproperlyConfigured("OKAYED_OIDC_URL must be the issuer's https address, like https://id.example.com.")
    if _DISCOVERY not in url:
        url = url.rstrip("/") + _DISCOVERY
    return Provider(url, client_id, secret, label or "single sign-on")


def _is_private_channel(url: str) -> bool:
    """The provider's answers are trusted because of the channel that they arrive on."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return bool(parts.hostname) and (
        parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
    )
