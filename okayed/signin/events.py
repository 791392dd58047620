"""Turns allauth's signals into audit events."""

from typing import Any

from allauth.account import signals as account
from allauth.account.adapter import get_adapter
from allauth.account.authentication import get_authentication_records
from allauth.mfa import signals as mfa
from allauth.mfa.models import Authenticator
from django.contrib.auth.signals import user_logged_out
from django.dispatch import receiver
from django.http import HttpRequest

from approvals.actions import invitations, signins
from approvals.models import User
from approvals.queries.signins import totp_id

PASSED_TOTP = "okayed_totp"
"""In a session: the id of the authenticator for which it gave a code, or a recovery code."""


def _record(name: str, http: HttpRequest, user: User, **data: Any) -> None:
    signins.record(name, user=user, address=get_adapter().get_client_ip(http), data=data)


@receiver(account.user_logged_in)
def _signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    steps = [step.get("type", step["method"]) for step in get_authentication_records(request, user)]
    methods = {"sso" if step == "socialaccount" else str(step) for step in steps}
    _record("signin.succeeded", request, user, methods=sorted(methods))


@receiver(user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        signins.record("signin.ended", user=user, address=request.META.get("REMOTE_ADDR", ""))


@receiver(account.password_changed)
def _password_changed(request: HttpRequest, user: User, **_: Any) -> None:
    invitations.cancel_link(user_id=user.pk)
    _record("person.password_changed", request, user)


@receiver(mfa.authentication_failed)
def _wrong_code(request: HttpRequest, user: User, **_: Any) -> None:
    signins.record_failure(user=user, reason="code", address=get_adapter().get_client_ip(request))


@receiver([mfa.authenticator_used, mfa.authenticator_added])
def _right_code(request: HttpRequest, user: User, **_: Any) -> None:
    request.session[PASSED_TOTP] = totp_id(user_id=user.pk)


@receiver(mfa.authenticator_added)
def _totp_added(request: HttpRequest, user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        _record("person.totp_added", request, user)


@receiver(mfa.authenticator_removed)
def _totp_removed(request: HttpRequest, user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        _record("person.totp_removed", request, user)


@receiver(mfa.authenticator_reset)
def _recovery_codes_replaced(request: HttpRequest, user: User, **_: Any) -> None:
    _record("person.recovery_codes_replaced", request, user)
