"""Which key a secret is, and which keys a person may see."""

from django.db.models import CharField, F, Q, QuerySet

from approvals.actors import Actor, Role
from approvals.models import ApiKey, User
from approvals.models.rows import rows
from approvals.models.statements import Query, Slot

_usable = Query(
    lambda: ApiKey.objects.select_related("user").filter(
        Q(user=None) | Q(user__is_active=True), revoked_at=None, digest=Slot("digest", CharField())
    )
)
"""A key's columns, and then its person's."""


def usable_key(*, secret: str) -> ApiKey | None:
    """None for a key that is unknown or revoked, or whose person is deactivated."""
    if not (found := _usable(digest=ApiKey.digest_of(secret))):
        return None
    width = len(rows(ApiKey).names)
    key = rows(ApiKey).instance(found[0][:width])
    if key.user_id is not None:
        key.user = rows(User).instance(found[0][width:])
    return key


def visible_keys(*, actor: Actor) -> QuerySet[ApiKey]:
    """Every key for an admin, and their own for anyone else. Those that still work come first."""
    keys = ApiKey.objects.select_related("user").order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    return keys if actor.has(Role.ADMIN) else keys.filter(user__in=[actor.user_id])
