"""Where Okayed differs from allauth's defaults."""

import base64
import time
from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.account.internal.userkit import get_user_by_username
from allauth.core import context
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.urls import reverse
from django.utils.crypto import salted_hmac

from approvals.actions import signins
from approvals.models import User

DEACTIVATED_LOG_SECONDS = 300
# The page that follows says the same.
_UNSAID = ("account/messages/logged_in.txt", "mfa/messages/recovery_codes_generated.txt")


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "That username and password do not match.",
        "too_many_login_attempts": "Too many failed attempts. Wait five minutes, then try again.",
        "enter_current_password": "That is not your current password.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return resolve_url(settings.LOGIN_REDIRECT_URL)

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        if message_template not in _UNSAID:
            super().add_message(request, level, message_template, *args, **kwargs)

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        """Reached only by attempts that the throttle let through. An unknown name may be a mistyped password."""
        if isinstance(user := get_user_by_username(credentials.get("username", "")), User):
            signins.record_failure(user=user, reason="password", address=self.get_client_ip(request))

    def respond_user_inactive(self, request: HttpRequest, user: Any) -> HttpResponse:
        # The throttle does not count the right password, or single sign-on.
        if cache.add(f"signin-deactivated-{user.pk}", True, DEACTIVATED_LOG_SECONDS):
            signins.record_failure(user=user, reason="deactivated", address=self.get_client_ip(request))
        return super().respond_user_inactive(request, user)

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """Someone who signed in a moment ago is not asked again."""
        since = time.time() - app_settings.REAUTHENTICATION_TIMEOUT
        records = get_authentication_records(context.request, context.request.user)
        if any(record["at"] > since for record in records):
            return False
        return super().is_reauthentication_required(app=app, **kwargs)

    def get_reauthentication_methods(self, user: Any) -> list[dict[str, Any]]:
        methods = super().get_reauthentication_methods(user)
        if not methods and settings.OKAYED_OIDC:
            return [{"id": "sso", "description": "Use single sign-on", "url": reverse("sso_confirm")}]
        return methods


class TotpAdapter(DefaultMFAAdapter):
    error_messages = DefaultMFAAdapter.error_messages | {
        "incorrect_code": "That code is wrong, or has been used. Try the next one.",
        "cannot_delete_authenticator": "Two-step sign-in is required here. Your admin can reset it.",
        "unreadable": "No code can be checked, because OKAYED_SECRET_KEY has changed. Tell your admin.",
    }

    def can_delete_authenticator(self, authenticator: Authenticator) -> bool:
        return not settings.OKAYED_REQUIRE_TOTP

    def encrypt(self, text: str) -> str:
        return _cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return _cipher().decrypt(encrypted_text).decode()
        except InvalidToken:
            raise self.validation_error("unreadable") from None


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("okayed.totp", "key", algorithm="sha256").digest()))
