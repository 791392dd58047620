"""Which key a secret is."""

from django.db.models import Q

from approvals.models import ApiKey


def usable_key(*, secret: str) -> ApiKey | None:
    """None for a key that is unknown or revoked, or whose person is deactivated."""
    usable = ApiKey.objects.filter(Q(user=None) | Q(user__is_active=True), revoked_at=None)
    return usable.select_related("user").filter(digest=ApiKey.digest_of(secret)).first()
