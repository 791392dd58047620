"""Who calls, and how often they may. Only a bearer key counts: a session never does."""

import math
import threading

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from ninja.errors import Throttled
from ninja.security import HttpBearer

from approvals.actions.key_use import note_key_use
from approvals.actors import Actor
from approvals.errors import Forbidden
from approvals.models import Scope
from approvals.queries.keys import usable_key

WINDOW_SECONDS = 60

_windows: dict[str, tuple[float, int]] = {}
"""For each key that has called this process: when its minute began, and its calls since."""
_counting = threading.Lock()


class KeyedRequest(HttpRequest):
    auth: Actor


class BearerKey(HttpBearer):
    scopes = frozenset({Scope.AGENT, Scope.REVIEW, Scope.AUDIT})

    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        if (key := usable_key(secret=token.strip())) is None:
            return None
        _count_call(key.digest)
        if key.scope not in self.scopes:
            raise Forbidden(f"A key with the {key.scope} scope cannot be used at this address.")
        note_key_use(key=key)
        return key.as_actor()


class MetricsKey(BearerKey):
    scopes = frozenset({Scope.METRICS, Scope.AUDIT})


def _count_call(digest: str) -> None:
    now = timezone.now().timestamp()
    with _counting:
        began, calls = _windows.get(digest, (now, 0))
        if not 0 <= now - began < WINDOW_SECONDS:
            began, calls = now, 0
        if calls >= settings.OKAYED_RATE_LIMIT:
            raise Throttled(wait=math.ceil(began + WINDOW_SECONDS - now))
        _windows[digest] = (began, calls + 1)
