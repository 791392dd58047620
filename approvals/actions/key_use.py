"""Remember when a key was last used. It is bookkeeping, so it takes neither the gate's lock nor an event."""

from datetime import timedelta

from django.utils import timezone

from approvals.models import ApiKey

PRECISION = timedelta(minutes=1)


def note_key_use(*, key: ApiKey) -> None:
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at >= PRECISION:
        ApiKey.objects.filter(pk=key.pk, last_used_at=key.last_used_at).update(last_used_at=now)
