"""How a person signs in."""

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.db.models import Q

from approvals.models import User


def totp_id(*, user_id: int) -> int | None:
    return (
        Authenticator.objects.filter(user_id=user_id, type=Authenticator.Type.TOTP).values_list("pk", flat=True).first()
    )


def uses_single_sign_on(*, user_id: int) -> bool:
    """With the provider that is set now. allauth's table is installed only while there is one."""
    if not (provider := settings.OKAYED_OIDC):
        return False
    return User.objects.filter(Q(socialaccount__provider=provider.id), pk=user_id).exists()
