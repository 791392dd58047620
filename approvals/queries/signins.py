"""How a person signs in."""

from allauth.mfa.models import Authenticator
from django.apps import apps
from django.conf import settings


def totp_id(*, user_id: int) -> int | None:
    return (
        Authenticator.objects.filter(user_id=user_id, type=Authenticator.Type.TOTP).values_list("pk", flat=True).first()
    )


def uses_single_sign_on(*, user_id: int) -> bool:
    """With the provider that is set now. allauth's table is installed only while there is one."""
    if not (provider := settings.OKAYED_OIDC):
        return False
    accounts = apps.get_model("socialaccount", "SocialAccount").objects
    return bool(accounts.filter(user_id=user_id, provider=provider.id).exists())
