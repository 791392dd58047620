"""Which key a secret is, and which keys a person may see."""

from django.db.models import F, Q, QuerySet

from approvals.actors import Actor, Role
from approvals.models import ApiKey


def usable_key(*, secret: str) -> ApiKey | None:
    """None for a key that is unknown or revoked, or whose person is deactivated."""
    usable = ApiKey.objects.filter(Q(user=None) | Q(user__is_active=True), revoked_at=None)
    return usable.select_related("user").filter(digest=ApiKey.digest_of(secret)).first()


def visible_keys(*, actor: Actor) -> QuerySet[ApiKey]:
    """Every key for an admin, and their own for anyone else. Those that still work come first."""
    keys = ApiKey.objects.select_related("user").order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    return keys if actor.has(Role.ADMIN) else keys.filter(user__in=[actor.user_id])
