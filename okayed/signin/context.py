"""What the sign-in pages need to know about the settings."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest


def signin(http: HttpRequest) -> dict[str, Any]:
    provider = settings.OKAYED_OIDC
    return {"signin": {"sso": provider and provider.label, "totp_required": settings.OKAYED_REQUIRE_TOTP}}
