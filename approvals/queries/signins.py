"""How a person signs in."""

from allauth.mfa.models import Authenticator


def totp_id(*, user_id: int) -> int | None:
    return (
        Authenticator.objects.filter(user_id=user_id, type=Authenticator.Type.TOTP).values_list("pk", flat=True).first()
    )
