"""System checks of the gate's settings."""

from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error
from django.core.checks import Warning as Caution

from approvals.audit import chain


def check_signing_key(app_configs: object = None, **kwargs: Any) -> list[CheckMessage]:
    try:
        chain.signer(settings.OKAYED_SIGNING_KEY)
    except chain.WrongKey as error:
        return [Error(f"OKAYED_SIGNING_KEY, or signing.key, is malformed. {error}", id="approvals.E001")]
    return []


def check_public_address(app_configs: object = None, **kwargs: Any) -> list[CheckMessage]:
    if settings.OKAYED_URL.startswith("https://"):
        return []
    hint = "Serve behind a TLS proxy and set OKAYED_URL=https://approvals.example.com. Secure cookies follow from it."
    return [Caution("OKAYED_URL is not an https address.", hint=hint, id="approvals.W001")]
